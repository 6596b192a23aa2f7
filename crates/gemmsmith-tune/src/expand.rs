//! Puts a test pattern on the device, where its few distinct rows become a whole operand.

use gemmsmith_codegen::Program;
use gemmsmith_geometry::{Element, Scalar, Triangle, with_scalar};
use gemmsmith_runtime::{
    Error, Runtime,
    driver::{Argument, Driver, KernelShape},
};
use gemmsmith_verify::{Pattern, poison};
use rayon::prelude::*;

/// Fills `buffer`, which has the pattern's length, and waits.
pub(crate) fn expand<D: Driver>(
    runtime: &Runtime<D>,
    queue: &D::Queue,
    pattern: &Pattern,
    element: Element,
    buffer: &D::Buffer,
) -> Result<(), Error> {
    let (driver, part, group_size) = (runtime.driver(), element.component(), runtime.profile().largest_group.min(256));
    let code = format!("#define GROUP {group_size}\n{}", include_str!("expand.cl"));
    let program = runtime.build(&Program::for_device(runtime.profile(), &code))?;
    let launch = |name: &str, items: usize, arguments: &[Argument<'_>]| {
        let name = &format!("{name}_{}", part.bytes());
        let mut kernel = driver.kernel(&program, KernelShape::plain(name, group_size))?;
        let groups = items.div_ceil(group_size).clamp(1, 1 << 20);
        // SAFETY: each call below passes its kernel's arguments. They write the buffer's own length, or the pattern's
        // elements, for which it was sized, and read the classes that the labels name.
        unsafe { driver.launch(D::borrow(queue), &mut kernel, groups, arguments, &[], false) }.map(drop)
    };
    let memory = |buffer: &D::Buffer| Argument::Memory(D::memory(buffer).token);

    let parts = pattern.buffer_length * pattern.components;
    let bits = with_scalar!(part, T => bits_of(poison::<T>()));
    launch("poison", parts, &[memory(buffer), Argument::Bytes(bytemuck::cast_slice(&[parts as u64, bits]))])?;
    if pattern.labels.is_empty() {
        return driver.finish(queue);
    }
    let table = with_scalar!(part, T => {
        let values: Vec<_> = pattern.table.par_iter().map(|&value| T::from_f64(value)).collect();
        driver.upload(bytemuck::cast_slice(&values), D::borrow(queue))?
    });
    let labels = driver.upload(bytemuck::cast_slice(&pattern.labels), D::borrow(queue))?;
    let (count, [lower, upper]) =
        (pattern.labels.len(), [Triangle::Lower, Triangle::Upper].map(|part| pattern.triangle == Some(part)));
    let layout = [
        &pattern.shape[..],
        &[count, pattern.offset],
        &pattern.steps,
        &[pattern.components, lower.into(), upper.into()],
    ];
    let layout: Vec<_> = layout.concat().into_iter().map(|value| value as u64).collect();
    launch(
        "expand",
        count * pattern.shape[1],
        &[memory(buffer), memory(&table), memory(&labels), Argument::Bytes(bytemuck::cast_slice(&layout))],
    )?;
    driver.finish(queue)
}

fn bits_of<T: Scalar>(value: T) -> u64 {
    match size_of::<T>() {
        2 => bytemuck::cast::<T, u16>(value).into(),
        4 => bytemuck::cast::<T, u32>(value).into(),
        _ => bytemuck::cast(value),
    }
}
