// ---- Rounding leaves small imaginary parts on the diagonal of a Hermitian product, where BLAS promises none.

KERNEL(GROUP) void make_diagonal_real(ARGUMENTS) {
    for (ulong row = get_global_id(0); row < job.rows; row += get_global_size(0)) c[offset_in(job.c, row, row)].y = 0;
}
