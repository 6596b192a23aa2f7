//! The products inside well-known neural networks.

use super::Shape;

/// The output's side, the filters, the filter's side and the input channels of a convolution.
type Convolution = [usize; 4];

const ALEXNET: &[Convolution] =
    &[[55, 96, 11, 3], [27, 256, 5, 96], [13, 384, 3, 256], [13, 384, 3, 384], [13, 256, 3, 384]];

fn vgg_16() -> Vec<Convolution> {
    let stages = [[224, 64, 3], [112, 128, 64], [56, 256, 128], [28, 512, 256], [14, 512, 512]];
    stages
        .into_iter()
        .flat_map(|[side, filters, inputs]| [[side, filters, 3, inputs], [side, filters, 3, filters]])
        .collect()
}

fn resnet_50() -> Vec<Convolution> {
    let stages = [[56, 64, 64], [28, 128, 256], [14, 256, 512], [7, 512, 1024]];
    let bottlenecks = stages.into_iter().flat_map(|[side, width, inputs]| {
        let outputs = 4 * width;
        [
            [side, width, 1, inputs],
            [side, width, 3, width],
            [side, outputs, 1, width],
            [side, outputs, 1, inputs],
            [side, width, 1, outputs],
        ]
    });
    [[112, 64, 7, 3]].into_iter().chain(bottlenecks).collect()
}

/// Each convolution, for one image, as pixels × filters × patch.
pub(super) fn convolutions() -> Vec<Shape> {
    let layers = [ALEXNET.to_vec(), vgg_16(), resnet_50()].concat();
    layers
        .into_iter()
        .map(|[side, filters, window, inputs]| ([side * side, filters, window * window * inputs], "NN"))
        .collect()
}

/// The projections of transformers of 7 to 8 billion parameters, with weights stored one output to a line.
pub(super) fn transformer() -> Vec<Shape> {
    const HIDDEN: usize = 4096;
    // Attention: the output, grouped keys or values, and all three inputs fused with and without grouping.
    let attention = [HIDDEN, 1024, HIDDEN + 2 * 1024, 3 * HIDDEN].map(|outputs| [outputs, HIDDEN]);
    let feed_forward = [11_008, 14_336].into_iter().flat_map(|inner| [[inner, HIDDEN], [HIDDEN, inner]]);
    let weights = attention.into_iter().chain(feed_forward).chain([[32_000, HIDDEN]]);
    weights.flat_map(|[m, k]| [1, 16, 128, 2048].map(|tokens| ([m, tokens, k], "TN"))).collect()
}
