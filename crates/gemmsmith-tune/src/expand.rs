//! Puts a test pattern on the device, where its few distinct rows become a whole operand.

use gemmsmith_codegen::Program;
use gemmsmith_derived::EntryPoint;
use gemmsmith_geometry::{Element, Triangle, Value, with_value};
use gemmsmith_runtime::{
    Error, Runtime,
    driver::{Argument, Driver},
};
use gemmsmith_verify::{Pattern, poison};

/// Fills `buffer`, which has the pattern's length, and waits.
pub(crate) fn expand<D: Driver>(
    runtime: &Runtime<D>,
    queue: &D::Queue,
    pattern: &Pattern,
    element: Element,
    buffer: &D::Buffer,
) -> Result<(), Error> {
    let (driver, group_size) = (runtime.driver(), runtime.profile().largest_group.min(256));
    // A block whose scale is NaN is poison throughout.
    let word = if element.is_blocked() { Element::F16 } else { element.component() };
    let code = format!("#define GROUP {group_size}\n{}", include_str!("expand.cl"));
    let program = runtime.build(&Program::for_device(runtime.profile(), &code))?;
    let launch = |names: [&'static str; 4], items: usize, arguments: &[Argument<'_>]| {
        let name = names[word.bytes().ilog2() as usize];
        let kernel = driver.kernel(&program, EntryPoint::plain(name, group_size))?;
        let groups = items.div_ceil(group_size).clamp(1, 1 << 20);
        // SAFETY: each call below passes its kernel's arguments. They write the buffer's own length, or the pattern's
        // elements, for which it was sized, and read the classes that the labels name.
        unsafe { driver.launch(D::borrow(queue), &kernel, groups, arguments, &[], false) }.map(drop)
    };
    let memory = |buffer: &D::Buffer| Argument::Memory(D::memory(buffer).token);

    let words = element.bytes_of(pattern.buffer_length) / word.bytes();
    let bits = with_value!(word, T => bits_of(poison::<T>()));
    launch(
        ["poison_1", "poison_2", "poison_4", "poison_8"],
        words,
        &[memory(buffer), Argument::Bytes(bytemuck::cast_slice(&[words as u64, bits]))],
    )?;
    if pattern.labels.is_empty() {
        return driver.finish(queue);
    }
    let table = driver.upload(&pattern.labelled_rows(element), D::borrow(queue))?;
    let labels = driver.upload(bytemuck::cast_slice(&pattern.labels), D::borrow(queue))?;
    let layout = layout(pattern, element, element.bytes() / word.bytes());
    let arguments = [memory(buffer), memory(&table), memory(&labels), Argument::Bytes(bytemuck::cast_slice(&layout))];
    launch(
        ["expand_1", "expand_2", "expand_4", "expand_8"],
        pattern.labels.len() * element.blocks_in(pattern.shape[1]),
        &arguments,
    )?;
    driver.finish(queue)
}

/// The kernel's `Layout`, which counts blocks where there are any.
fn layout(pattern: &Pattern, element: Element, words: usize) -> [u64; 10] {
    let ([rows, length], [row_step, along_step, stride]) = (pattern.shape, pattern.steps);
    let [length, offset, row_step, stride] =
        [length, pattern.offset, row_step, stride].map(|values| element.blocks_in(values));
    let [lower, upper] = [Triangle::Lower, Triangle::Upper].map(|part| usize::from(pattern.triangle == Some(part)));
    [rows, length, pattern.labels.len(), offset, row_step, along_step, stride, words, lower, upper]
        .map(|field| field as u64)
}

fn bits_of<T: Value>(value: T) -> u64 {
    match size_of::<T>() {
        1 => bytemuck::cast::<T, u8>(value).into(),
        2 => bytemuck::cast::<T, u16>(value).into(),
        4 => bytemuck::cast::<T, u32>(value).into(),
        _ => bytemuck::cast(value),
    }
}
