use crate::Element;

/// The elements of a buffer that a matrix, or a strided batch of them, covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub(crate) offset: usize,
    pub(crate) length: usize,
    pub(crate) lines: usize,
    pub(crate) leading: usize,
    pub(crate) count: usize,
    pub(crate) stride: usize,
}

impl Footprint {
    /// `length` elements in a row.
    pub fn contiguous(offset: usize, length: usize) -> Self {
        Self { offset, length, lines: 1, leading: length, count: 1, stride: 0 }
    }

    /// The bytes of these elements, once they are moved `offset` elements on in a buffer that starts at byte `origin`.
    #[inline]
    #[must_use]
    pub fn in_bytes(self, element: Element, offset: usize, origin: usize) -> Self {
        let offset = element.bytes_of(self.offset.saturating_add(offset));
        let [length, leading, stride] = [self.length, self.leading, self.stride].map(|size| element.bytes_of(size));
        Self { offset, length, leading, stride, ..self }.moved(origin)
    }

    /// The same, this much further on. Saturates.
    #[inline]
    #[must_use]
    pub fn moved(self, distance: usize) -> Self {
        Self { offset: self.offset.saturating_add(distance), ..self }
    }

    /// The length of the shortest buffer that holds it; 0 if it is empty. Saturates.
    #[inline]
    pub fn end(&self) -> usize {
        if self.is_empty() {
            0
        } else {
            self.offset.saturating_add(self.span()).saturating_add((self.count - 1) * self.stride)
        }
    }

    /// Whether the two share an element. Interleaved footprints, such as the blocks of one matrix, do not.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.end() <= other.offset || other.end() <= self.offset {
            return false;
        }
        let gap = other.offset as i128 - self.offset as i128;
        // Only matrices whose spans meet are compared.
        let meets_near = |gap: i128, lowest: i128| {
            let stride = other.stride.max(1) as i128;
            let highest = if other.stride == 0 { 0 } else { other.count as i128 - 1 };
            let first = ((-gap - other.span() as i128).div_euclid(stride) + 1).clamp(lowest, highest);
            let last = (self.span() as i128 - gap).div_euclid(stride).clamp(lowest, highest);
            (first..=last).any(|index| self.matrix_meets(other, gap + index * other.stride as i128))
        };
        match self.stride {
            0 => meets_near(gap, 0),
            // With equal strides, only the difference of the two indices matters.
            stride if stride == other.stride => meets_near(gap, 1 - self.count as i128),
            stride => (0..self.count).any(|index| meets_near(gap - (index * stride) as i128, 0)),
        }
    }

    /// Whether a footprint of `written` shares an element with another of them, or with one of `read`.
    pub fn any_conflict(written: &[Self], read: &[Self]) -> bool {
        let mut matrices = Vec::new();
        for (owner, footprint) in written.iter().enumerate().filter(|(_, footprint)| !footprint.is_empty()) {
            matrices.extend(footprint.matrices().map(|matrix| (matrix, owner)));
        }
        let shape = |matrix: &Self| (matrix.length, matrix.lines, matrix.leading);
        matrices.sort_unstable_by_key(|(matrix, _)| (shape(matrix), matrix.offset));
        matrices.chunk_by(|(one, _), (other, _)| shape(one) == shape(other)).any(|alike| {
            let mut others = written.iter().chain(read).enumerate().filter(|(_, other)| !other.is_empty());
            others.any(|(owner, other)| other.matrices().any(|matrix| matrix.meets_any(alike, owner)))
        })
    }

    /// Whether two of its matrices share an element.
    pub fn overlaps_itself(&self) -> bool {
        if self.is_empty() || self.count == 1 {
            return false;
        }
        // Matrices that lie side by side within the leading dimension.
        let side_by_side = self.stride >= self.length && (self.count - 1) * self.stride + self.length <= self.leading;
        let rest = Self { offset: self.offset + self.stride, count: self.count - 1, ..*self };
        !side_by_side && Self { count: 1, stride: 0, ..*self }.overlaps(&rest)
    }

    /// The elements of each contiguous line, after that line's index in its matrix.
    pub fn lines(self) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        self.matrices().flat_map(|matrix| {
            let starts = (0..matrix.lines).map(move |line| matrix.offset + line * matrix.leading);
            starts.map(move |start| start..start + matrix.length).enumerate()
        })
    }

    fn matrices(self) -> impl Iterator<Item = Self> {
        let at = move |index| Self { offset: self.offset + index * self.stride, count: 1, stride: 0, ..self };
        (0..if self.stride == 0 { 1 } else { self.count }).map(at)
    }

    /// Whether this matrix meets one of `alike` that `owner` does not own. They have one shape, and are sorted.
    fn meets_any(&self, alike: &[(Self, usize)], owner: usize) -> bool {
        let model = alike[0].0;
        let from = |offset: usize| alike.partition_point(|(matrix, _)| matrix.offset < offset);
        let mut next = from((self.offset + 1).saturating_sub(model.span()));
        let end = from(self.end());
        if next < end && self.lines > 1 && self.leading != model.leading {
            let line = |index| Self::contiguous(self.offset + index * self.leading, self.length);
            return (0..self.lines).any(|index| line(index).meets_any(alike, owner));
        }
        // Those that meet it start in windows, one for each line. What starts between two windows is leapt over.
        let window = self.length + model.length - 1;
        let leading = model.leading;
        while let Some(&(matrix, its_owner)) = alike[..end].get(next) {
            let into_window = (matrix.offset + model.span() - 1 - self.offset) % leading;
            if into_window < window && its_owner != owner {
                return true;
            }
            next = if into_window < window { next + 1 } else { from(matrix.offset + leading - into_window) };
        }
        false
    }

    fn is_empty(&self) -> bool {
        self.length == 0 || self.lines == 0 || self.count == 0
    }

    fn span(&self) -> usize {
        (self.lines - 1) * self.leading + self.length
    }

    /// Whether one matrix of `self` meets one of `other` that starts `gap` elements later.
    fn matrix_meets(&self, other: &Self, gap: i128) -> bool {
        let leading = self.leading as i128;
        let line_meets = |start: i128, lowest: i128| {
            let first = (start - self.length as i128).div_euclid(leading) + 1;
            let last = (start + other.length as i128 - 1).div_euclid(leading);
            first.max(lowest) <= last.min(self.lines as i128 - 1)
        };
        if self.leading == other.leading {
            line_meets(gap, 1 - other.lines as i128)
        } else {
            (0..other.lines).any(|line| line_meets(gap + (line * other.leading) as i128, 0))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn footprints() -> impl Strategy<Value = Footprint> {
        (0..30usize, 0..4usize, 0..4usize, 0..6usize, 0..4usize, 0..12usize).prop_map(
            |(offset, length, lines, padding, count, stride)| Footprint {
                offset,
                length,
                lines,
                leading: length + padding,
                count,
                stride,
            },
        )
    }

    fn elements(of: &Footprint) -> BTreeSet<usize> {
        let starts = (0..of.count)
            .flat_map(|index| (0..of.lines).map(move |line| of.offset + index * of.stride + line * of.leading));
        starts.flat_map(|start| start..start + of.length).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn overlap_is_exact(one in footprints(), other in footprints()) {
            let shared = !elements(&one).is_disjoint(&elements(&other));
            prop_assert_eq!(one.overlaps(&other), shared);
            prop_assert_eq!(Footprint::any_conflict(&[one], &[other, other]), shared);
            prop_assert_eq!(one.overlaps_itself(), elements(&one).len() < one.length * one.lines * one.count);
            prop_assert_eq!(one.end(), elements(&one).last().map_or(0, |last| last + 1));
        }

        #[test]
        fn a_list_conflicts_exactly_if_a_pair_does(model in footprints(), offsets in prop::collection::vec(0..200usize, 0..6), read in footprints()) {
            let written: Vec<_> = offsets.into_iter().map(|offset| Footprint { offset, ..model }).collect();
            let meets_later = |(index, one): (usize, &Footprint)| written[index + 1..].iter().chain([&read]).any(|other| one.overlaps(other));
            prop_assert_eq!(Footprint::any_conflict(&written, &[read]), written.iter().enumerate().any(meets_later));
        }
    }

    /// Comparing every pair of these would take hours.
    #[test]
    fn a_great_many_row_blocks_of_one_matrix_are_told_apart() {
        const COUNT: usize = 500_000;
        let block = |row| Footprint { offset: row, length: 4, lines: 4, leading: 8 * COUNT, count: 1, stride: 0 };
        let [written, read] = [0, 4].map(|first| (0..COUNT).map(|index| block(first + 8 * index)).collect::<Vec<_>>());
        assert!(!Footprint::any_conflict(&written, &read));
        assert!(Footprint::any_conflict(&written, &[block(8 * COUNT - 5)]));
    }
}
