/// What a driver needs to build the kernels. Many problems share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Program {
    /// OpenCL C; or CUDA C++, if it was derived for a CUDA device.
    pub source: String,
    /// Build options.
    pub options: String,
    /// Replacements `[from, to]` to make in the built program's binary, which is then built again.
    pub rewrites: Vec<[String; 2]>,
}

impl Program {
    /// Applies [`rewrites`](Self::rewrites) to a binary that is text.
    pub fn rewrite(&self, binary: &str) -> String {
        self.rewrites.iter().fold(binary.to_owned(), |text, [from, to]| text.replace(from, to))
    }

    /// What a rewrite looks for, and `binary` lacks. Built without that rewrite, the program may silently do nothing.
    pub fn missed_rewrite(&self, binary: &str) -> Option<&str> {
        self.rewrites.iter().map(|[from, _]| from.as_str()).find(|from| !binary.contains(from))
    }
}
