//! The menus of the GPUs that have only `mma.sync`, run on Hopper with their instructions and their local memory.

use gemmsmith::{
    Accuracy, Complex, Engine, HyperParams,
    cuda::Cuda,
    geometry::{Family, architecture::Architecture},
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::options;

#[test]
fn every_tensor_kernel_of_their_menus_is_right_and_uniform() {
    let mut settings = Settings::default();
    settings.beta = Complex::ONE;
    for (architecture, accuracy, problem, data) in [
        ("sm_80", Accuracy::Standard, "700x700x999:NT", Data::Inf),
        ("sm_80", Accuracy::Standard, "333x333x500:CN:c32", Data::Random),
        ("sm_80", Accuracy::Standard, "704x704x1000:NT:bf16", Data::Random),
        ("sm_86", Accuracy::Fast, "700x700x999:TN", Data::Random),
        ("sm_86", Accuracy::Tf32, "700x700x999:TT", Data::Softmax),
        ("sm_89", Accuracy::Standard, "704x704x1024:TN:e4m3-e4m3-f32", Data::Random),
        ("sm_89", Accuracy::Standard, "704x704x1024:TN:i8-i8-i32", Data::Random),
    ] {
        let options = options().accuracy(accuracy).imitating(Architecture::named(architecture));
        let engine = Engine::on_cuda(Cuda::primary(0).unwrap(), options).unwrap();
        let problem = problem.parse().unwrap();
        let mut menu = engine.selector(&problem).menu();
        menu.retain(|params| params.family() == Family::Tensor);
        assert!(menu.len() >= 6, "{architecture} {problem}");
        let check = |params: HyperParams| {
            let result = verify(engine.runtime(), &problem, &params.with_slices(3), data, &settings);
            assert!(result.is_ok(), "{architecture} {problem} {params}: {result:?}");
        };
        // Most of the time goes to compiling.
        std::thread::scope(|scope| menu.into_iter().for_each(|params| drop(scope.spawn(move || check(params)))));
    }
}
