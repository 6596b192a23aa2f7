//! A bad call is refused with its cause, before anything is compiled or written.

use gemmsmith::{
    Buffer, Geometry, ListEntry, Operand, Operands, View,
    codegen::derive,
    geometry::{DeviceKind, DeviceProfile},
    opencl3::memory::{self, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY},
};
use gemmsmith_tests::{FUSED, Small, engine, options, out_of_order_queue};

#[test]
fn operands_that_do_not_fit_are_named() {
    let stranger = engine(options());
    let engine = engine(options());
    let small = Small::<f32>::new(&engine, "4x4x4");
    let foreign = Buffer::new(stranger.context(), 16).unwrap();
    let [a, b, c] = &small.buffers;
    let list = [ListEntry::new(1.0, 0.0, [0; 3]); 2];
    let cases = [
        ("4x4x5", small.operands(1.0, 0.0), "A needs a buffer of 20 elements, offset included, but its buffer has 16"),
        ("4x4x4", Operands::new(1.0, a, (b, 1), 0.0, c), "B needs a buffer of 17"),
        ("4x4x4", Operands::new(1.0, a, b, 0.0, (c, usize::MAX - 3)), "C needs a buffer"),
        ("m4_n4_k4_batch2_strideA0_strideB0", small.operands(1.0, 0.0), "C needs a buffer of 32"),
        ("1000000x1000000x1000000", small.operands(1.0, 0.0), "A needs a buffer of 1000000000000"),
        ("4x4x4:f64", small.operands(1.0, 0.0), "the problem is of f64, but the buffers hold f32"),
        ("4x4x4", Operands::new(1.0, c, b, 0.0, c), "C overlaps A"),
        ("2x2x2", Operands::new(1.0, a, (c, 3), 0.0, c), "C overlaps B"),
        ("4x4x4", Operands::new(1.0, &foreign, b, 0.0, c), "A belongs to another context"),
        ("m4_n4_k4_batch2_listed1", Operands::listed(&list, a, b, c), "one matrix of C overlaps another"),
        ("m4_n4_k4_batch3_listed1", Operands::listed(&list, a, b, c), "a list of 3, but the call has a list of 2"),
    ];
    for (problem, operands, cause) in cases {
        let message = engine.gemm(engine.queue(), &problem.parse().unwrap(), operands).unwrap_err().to_string();
        assert!(message.contains(cause), "{problem}: {message}");
    }
    small.assert_result(&engine, 0.0, 1.0);
    assert_eq!(engine.runtime().programs_compiled(), 0);
}

#[test]
fn a_problem_that_no_device_holds_is_not_planned() {
    let message = engine(options()).plan(&"9000000x9000000x1".parse().unwrap()).unwrap_err().to_string();
    assert!(message.contains("324000000000000 bytes of device memory"), "{message}");
}

#[test]
fn sub_buffers_work_unless_a_written_one_overlaps() {
    let (context, engine, _) = out_of_order_queue();
    let geometry: Geometry = "8x8x8".parse().unwrap();
    // SAFETY: there is no host pointer, and each region lies inside the parent, which outlives it.
    let (parent, fixed, [a, c, straddling]) = unsafe {
        let create = |flags| memory::Buffer::<f32>::create(&context, flags, 2048, std::ptr::null_mut()).unwrap();
        let parent = create(CL_MEM_READ_WRITE);
        let parts = [(0, 1024), (1024, 1024), (512, 1024)]
            .map(|(start, length)| parent.create_sub_buffer(CL_MEM_READ_WRITE, start, length).unwrap());
        (parent, create(CL_MEM_READ_ONLY), parts)
    };
    let b = Buffer::from_slice(&context, &Small::<f32>::values(&geometry, Operand::B)).unwrap();
    let call = |a: &memory::Buffer<f32>, c: &memory::Buffer<f32>| {
        let operands = Operands::new(0.0, View::from(a), &b, 0.0, c);
        engine.gemm(engine.queue(), &geometry, operands).map(|event| event.wait()).map_err(|error| error.to_string())
    };
    assert_eq!(call(&a, &c), Ok(Ok(())));
    assert_eq!(call(&a, &straddling), Err("C overlaps A".into()));
    assert_eq!(call(&parent, &c), Err("C overlaps A".into()));
    assert_eq!(call(&a, &fixed), Err("the buffer of C is read-only".into()));
}

#[test]
fn a_write_only_buffer_is_refused_wherever_it_would_be_read() {
    let (context, engine, _) = out_of_order_queue();
    let small = Small::<f32>::new(&engine, "8x2x40");
    // SAFETY: there is no host pointer.
    let blind =
        unsafe { memory::Buffer::<f32>::create(&context, CL_MEM_WRITE_ONLY, 1 << 16, std::ptr::null_mut()) }.unwrap();
    let [a, b, _] = &small.buffers;
    let plan = engine.plan_with(&small.geometry, &FUSED.parse().unwrap()).unwrap();
    let call = |operands| plan.submit(engine.queue(), operands).map_err(|error| error.to_string());
    let refusal = |name| Err(format!("the buffer of {name} is write-only, and this call reads it"));
    assert_eq!(call(Operands::new(1.0, a, b, 0.0, &blind)), Ok(()));
    assert_eq!(call(Operands::new(1.0, a, b, 0.5, &blind)), refusal("C"));
    assert_eq!(call(small.operands(1.0, 0.0).workspace(&blind)), refusal("the workspace"));
    engine.queue().finish().unwrap();
}

#[test]
fn kernels_for_another_device_are_loaded_only_if_this_one_has_what_they_need() {
    let engine = engine(options());
    let geometry = "8x2x40".parse().unwrap();
    let load = |params: &str, profile: &DeviceProfile| {
        let derived = derive(&geometry, &params.parse().unwrap(), profile).unwrap();
        engine.runtime().load(derived).map(drop).map_err(|error| error.to_string())
    };
    let mut claims_units = engine.profile().clone();
    claims_units.nvidia_units = DeviceProfile::hopper().nvidia_units;
    let tensor = "tensor_SID0_ATM1_TFM0_WGS1_ROW1_COL8_STG2_RDY1_WFE0_NFE0_RES1_BND1_ICE1";
    assert!(
        load(tensor, &claims_units).unwrap_err().contains("another device: the device does not offer NVIDIA's matrix")
    );
    assert!(load(FUSED, &DeviceProfile::hopper()).unwrap_err().contains("instructions of that architecture"));
    assert_eq!(engine.runtime().programs_compiled(), 0);
    assert_eq!(load(&FUSED.replace("FUS1", "FUS0"), &DeviceProfile::generic(DeviceKind::Gpu)), Ok(()));
}
