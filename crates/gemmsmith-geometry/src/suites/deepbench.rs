//! The GEMM sizes of Baidu Research's DeepBench (Apache-2.0), grouped by the layer that they come from.

use super::Shape;

/// Every n is tried with every (m, k) and every transpose case.
struct Layers {
    transposes: &'static [&'static str],
    weights: &'static [[usize; 2]],
    columns: &'static [usize],
}

const fn layers(
    transposes: &'static [&'static str],
    weights: &'static [[usize; 2]],
    columns: &'static [usize],
) -> Layers {
    Layers { transposes, weights, columns }
}

const BOTH: &[&str] = &["NN", "TN"];
const RECURRENT: &[[usize; 2]] = &[[1760, 1760], [2048, 2048], [2560, 2560], [4096, 4096]];
const GATED: &[[usize; 2]] = &[[7680, 2560], [3072, 1024]];
const SPEAKER: &[[usize; 2]] = &[[6144, 2048], [4608, 1536], [8448, 2816]];
const VOCABULARY: &[[usize; 2]] = &[[512, 500_000], [1024, 500_000]];
const PROJECTIONS: &[[usize; 2]] =
    &[[512, 1536], [512, 2048], [512, 2560], [512, 2816], [1024, 1536], [1024, 2048], [1024, 2560], [1024, 2816]];

const TRAINING: &[Layers] = &[
    layers(BOTH, RECURRENT, &[16, 32, 64, 128, 7000]),
    layers(&["NT"], RECURRENT, &[7133]),
    layers(BOTH, &[[5124, 1760], [5124, 2048], [5124, 2560], [5124, 4096]], &[9124]),
    layers(BOTH, &[[35, 1760], [35, 2048], [35, 2560], [35, 4096]], &[8457]),
    layers(BOTH, GATED, &[16, 32, 64, 128, 24_000, 48_000]),
    layers(&["NT"], &[[3072, 1024]], &[7435]),
    layers(&["NT"], &[[7680, 2560]], &[5481]),
    layers(BOTH, VOCABULARY, &[8, 16]),
    layers(BOTH, &[[1024, 512]], &[700]),
    layers(BOTH, SPEAKER, &[16, 32, 24_000, 48_000]),
    layers(BOTH, PROJECTIONS, &[24_000, 48_000]),
    layers(&["NN", "NT"], &[[512, 512], [1024, 512]], &[16, 32]),
];

const INFERENCE_SERVER: &[Layers] = &[
    layers(&["NN"], &[[5124, 2048], [5124, 2560], [35, 2048], [35, 2560]], &[700, 1500]),
    layers(&["NN"], GATED, &[1, 2, 4, 1500, 3000, 6000]),
    layers(&["NN"], SPEAKER, &[1, 2, 4, 1500, 3000, 6000]),
    layers(&["NN"], VOCABULARY, &[1, 2, 4]),
    layers(&["NN"], PROJECTIONS, &[1500, 3000, 6000]),
    layers(&["NN"], &[[512, 512], [1024, 512]], &[1, 2, 4]),
    layers(&["NN"], &[[1024, 512]], &[700]),
];

const INFERENCE_DEVICE: &[Layers] = &[
    layers(&["NN"], &[[5124, 2048], [35, 2048]], &[700]),
    layers(&["NN"], &[[3072, 1024], [3072, 128]], &[1, 1500]),
    layers(&["NN"], &[[128, 1280], [176, 1408], [4224, 176]], &[1500]),
    layers(&["NN"], &[[64, 1216], [128, 1024], [128, 1408], [4224, 128]], &[1]),
];

fn expand(set: &[Layers]) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for layers in set {
        for &transposes in layers.transposes {
            for &[m, k] in layers.weights {
                shapes.extend(layers.columns.iter().map(|&n| ([m, n, k], transposes)));
            }
        }
    }
    shapes
}

pub(super) fn training() -> Vec<Shape> {
    expand(TRAINING)
}

pub(super) fn inference_server() -> Vec<Shape> {
    expand(INFERENCE_SERVER)
}

pub(super) fn inference_device() -> Vec<Shape> {
    expand(INFERENCE_DEVICE)
}

pub(super) fn all() -> Vec<Shape> {
    [training(), inference_server(), inference_device()].concat()
}
