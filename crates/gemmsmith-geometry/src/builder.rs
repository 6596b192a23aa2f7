//! Making and checking a [`Geometry`].

use crate::{
    Activation, Bias, Element, Error, Geometry, Layout, Operand, Scales, Signature, Triangle,
    geometry::{Batching, OUTPUT},
};

/// No size, stride or span passes this, so that arithmetic on a valid geometry has room to spare.
const LARGEST: u128 = 1 << 48;

impl Geometry {
    /// Starts a problem that is column-major, f32, tightly packed and not transposed.
    pub fn builder(m: usize, n: usize, k: usize) -> GeometryBuilder {
        let draft = Self {
            signature: Signature::default(),
            layout: Layout::ColumnMajor,
            transposed: [false; 3],
            m,
            n,
            k,
            leading: [0; 4],
            batch: 1,
            batching: Batching::Strided,
            strides: [0; 4],
            workspace: None,
            is_gram: false,
            has_device_factors: false,
        };
        GeometryBuilder { draft, leading: [None; 4], strides: [None; 4], allows_sliding: false }
    }

    /// Starts a problem that is the same as this one.
    pub fn to_builder(&self) -> GeometryBuilder {
        let mut leading = self.leading.map(Some);
        let mut strides = self.strides.map(|stride| (self.batch > 1 && self.is_strided()).then_some(stride));
        if !self.signature.epilogue.separate_output {
            leading[OUTPUT] = None;
            strides[OUTPUT] = None;
        }
        let allows_sliding = Operand::ALL.into_iter().any(|operand| self.slides(operand));
        GeometryBuilder { draft: Self { is_gram: false, ..*self }, leading, strides, allows_sliding }
    }
}

/// A [`Geometry`] in the making.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GeometryBuilder {
    draft: Geometry,
    leading: [Option<usize>; 4],
    strides: [Option<usize>; 4],
    allows_sliding: bool,
}

impl GeometryBuilder {
    /// Sets the type of the elements.
    pub fn element(self, element: Element) -> Self {
        self.elements([element; 3])
    }

    /// Sets the types of A, B and C. f16, bf16 and f32 may be mixed in any way. Beside them, A and B may be fp8, or one of
    /// them in blocks. Integers are `[I8, I8, I32]`.
    pub fn elements(mut self, elements: [Element; 3]) -> Self {
        self.draft.signature.storage.iter_mut().zip(elements).for_each(|(storage, element)| storage.element = element);
        self
    }

    /// Sets the types, the conjugates, the epilogue and the triangle to those of another problem.
    pub fn signature(mut self, signature: Signature) -> Self {
        self.draft.signature = signature;
        self
    }

    /// Says whether A or B is conjugated, which changes nothing for real types.
    pub fn conjugated(mut self, operand: Operand, conjugated: bool) -> Self {
        self.draft.signature.storage[operand as usize].conjugated = conjugated;
        self
    }

    /// Gives scales to each of A and B that is fp8.
    pub fn scales(mut self, scales: impl Into<Option<Scales>>) -> Self {
        let scales = scales.into();
        self.draft.signature.storage.iter_mut().for_each(|storage| storage.scales = scales);
        self
    }

    /// Adds a bias to the result.
    pub fn bias(mut self, bias: impl Into<Option<Bias>>) -> Self {
        self.draft.signature.epilogue.bias = bias.into();
        self
    }

    /// Applies an activation to the result.
    pub fn activation(mut self, activation: impl Into<Option<Activation>>) -> Self {
        self.draft.signature.epilogue.activation = activation.into();
        self
    }

    /// Says whether the result goes to a matrix D, and C is only read. D lies as C does, unless that is set below.
    pub fn separate_output(mut self, separate: bool) -> Self {
        self.draft.signature.epilogue.separate_output = separate;
        self
    }

    /// Sets the leading dimension of D.
    pub fn output_leading_dimension(mut self, elements: usize) -> Self {
        self.leading[OUTPUT] = Some(elements);
        self
    }

    /// Sets the distance between the matrices of D.
    pub fn output_batch_stride(mut self, elements: usize) -> Self {
        self.strides[OUTPUT] = Some(elements);
        self
    }

    /// Reads and writes only a triangle of C.
    pub fn triangle(mut self, triangle: impl Into<Option<Triangle>>) -> Self {
        self.draft.signature.triangle = triangle.into();
        self
    }

    /// Sets the layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.draft.layout = layout;
        self
    }

    /// Says whether an operand is stored transposed.
    pub fn transposed(mut self, operand: Operand, transposed: bool) -> Self {
        self.draft.transposed[operand as usize] = transposed;
        self
    }

    /// Sets a leading dimension. The default is the length of the contiguous side.
    pub fn leading_dimension(mut self, operand: Operand, elements: usize) -> Self {
        self.leading[operand as usize] = Some(elements);
        self
    }

    /// Makes a batch of evenly spaced matrices.
    pub fn batch(mut self, count: usize) -> Self {
        self.draft.batch = count;
        self.draft.batching = Batching::Strided;
        self
    }

    /// Sets the distance between an operand's matrices. By default each follows the last; 0 shares one A or B.
    pub fn batch_stride(mut self, operand: Operand, elements: usize) -> Self {
        self.strides[operand as usize] = Some(elements);
        self
    }

    /// Makes a batch whose offsets, α and β are listed in each call.
    pub fn listed_batch(mut self, count: usize) -> Self {
        self.draft.batch = count;
        self.draft.batching = Batching::Listed;
        self
    }

    /// Makes a batch whose matrices are found through arrays of addresses on the device. It has no separate output.
    pub fn pointer_batch(mut self, count: usize) -> Self {
        self.draft.batch = count;
        self.draft.batching = Batching::Pointers;
        self
    }

    /// Says whether α and β lie on the device, where the kernels read them. A listed batch has factors of its own.
    pub fn device_factors(mut self, on_device: bool) -> Self {
        self.draft.has_device_factors = on_device;
        self
    }

    /// Caps the workspace, in elements.
    pub fn workspace(mut self, elements: usize) -> Self {
        self.draft.workspace = Some(elements);
        self
    }

    /// Lets the lines of A and B overlap, as sliding windows do, where a leading dimension is less than their length.
    pub fn allow_sliding(mut self) -> Self {
        self.allows_sliding = true;
        self
    }

    /// If A or B is in blocks, turns it to lie along k, and rounds k up to whole blocks.
    pub fn in_whole_blocks(mut self) -> Self {
        let draft = &mut self.draft;
        for (operand, element) in [Operand::A, Operand::B].into_iter().zip(draft.signature.elements()) {
            draft.transposed[operand as usize] ^= element.is_blocked() && !draft.lies_along_k(operand);
            draft.k = draft.k.next_multiple_of(element.block_length());
        }
        self
    }

    /// Checks the signature alone.
    pub(crate) fn build_signature(self) -> Result<Signature, Error> {
        self.draft.signature.checked([self.draft.m, self.draft.n])
    }

    /// Checks the problem.
    ///
    /// # Errors
    /// If a leading dimension is too small, a matrix is too large for any device, batches of the result overlap, weights
    /// are not in whole blocks along k, or the types, the epilogue and the triangle make no sense together.
    pub fn build(mut self) -> Result<Geometry, Error> {
        self.draft.signature = self.build_signature()?;
        for operand in Operand::ALL {
            self.lay_out(operand as usize, operand)?;
            check_blocks(&self.draft, operand)?;
        }
        // D lies as C does, unless it has lines of its own or the whole batch shares one C.
        let c_leading = self.draft.leading[2];
        let c_stride = self.draft.strides[2];
        let is_separate = self.draft.signature.epilogue.separate_output;
        if *self.leading[OUTPUT].get_or_insert(c_leading) == c_leading && !(is_separate && c_stride == 0) {
            self.strides[OUTPUT].get_or_insert(c_stride);
        }
        self.lay_out(OUTPUT, Operand::C).map_err(|error| Error::Combination(format!("for D, as for C: {error}")))?;
        let geometry = self.draft;
        if !is_separate && (geometry.leading[OUTPUT], geometry.strides[OUTPUT]) != (c_leading, c_stride) {
            return Err(Error::Combination("D has a leading dimension or a stride, but the result goes to C".into()));
        }
        if geometry.output_footprint().overlaps_itself() {
            return Err(Error::BatchesOverlap(geometry.strides[OUTPUT]));
        }
        check_indirection(&geometry)?;
        Ok(geometry)
    }

    /// Settles the leading dimension and the stride at one place of the arrays, for a matrix of the operand's shape.
    fn lay_out(&mut self, place: usize, operand: Operand) -> Result<(), Error> {
        let geometry = &mut self.draft;
        let [length, lines] = geometry.stored_shape(operand);
        let leading = self.leading[place].unwrap_or(length.max(1));
        if leading < length && (operand == Operand::C || !self.allows_sliding) {
            return Err(Error::LeadingDimension { operand, given: leading, needed: length });
        }
        let strided = geometry.batch > 1 && geometry.is_strided();
        let stride = if strided { self.strides[place].unwrap_or(leading.saturating_mul(lines)) } else { 0 };
        let written = if operand == Operand::C { length.saturating_mul(lines) } else { 0 };
        let spacing = if geometry.has_pointers() { leading.saturating_mul(lines) } else { stride };
        let spans = [[leading.max(length), lines], [spacing.max(written), geometry.batch]];
        if spans.iter().any(|&[step, count]| step.max(1) as u128 * count.max(1) as u128 > LARGEST) {
            return Err(Error::TooLarge(operand));
        }
        geometry.leading[place] = leading;
        geometry.strides[place] = stride;
        Ok(())
    }
}

fn check_indirection(geometry: &Geometry) -> Result<(), Error> {
    let has_blocks = geometry.signature.elements().iter().any(|element| element.is_blocked());
    let faults = [
        (
            geometry.is_listed() && geometry.has_device_factors,
            "a listed batch has its factors in its list, not on the device",
        ),
        (
            geometry.has_pointers() && geometry.signature.epilogue.separate_output,
            "a batch by pointers has no separate output",
        ),
        (geometry.has_pointers() && has_blocks, "a batch by pointers has no weights in blocks"),
    ];
    faults
        .into_iter()
        .find(|&(is_faulty, _)| is_faulty)
        .map_or(Ok(()), |(_, fault)| Err(Error::Combination(fault.into())))
}

/// Kernels find a block by counting blocks, so every line and every matrix must start on one.
fn check_blocks(geometry: &Geometry, operand: Operand) -> Result<(), Error> {
    let element = geometry.signature.elements()[operand as usize];
    if !element.is_blocked() {
        return Ok(());
    }
    let refuse = |fault: String| {
        let length = element.block_length();
        Err(Error::Combination(format!("{operand} is {element}, in blocks of {length} along k, but {fault}")))
    };
    if !geometry.lies_along_k(operand) {
        return refuse("it is not contiguous along k: transpose it".into());
    }
    let leading = geometry.leading_dimension(operand);
    let stride = geometry.batch_stride(operand);
    let sizes = [("k", geometry.k), ("its leading dimension", leading), ("its stride", stride)];
    match sizes.into_iter().find(|(_, size)| geometry.k > 0 && !size.is_multiple_of(element.block_length())) {
        Some((name, size)) => refuse(format!("{name} is {size}, which is not a whole number of blocks")),
        None => Ok(()),
    }
}
