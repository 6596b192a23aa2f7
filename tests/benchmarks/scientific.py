"""Programs in double precision, whose products may or may not pass the proof of residues."""

import torch
from program import Program, inference
from torch import Tensor, linalg


def matrix_exponential(order: int = 4096) -> Program:
    """The propagator exp(-iHt) of a dense random Hamiltonian."""
    values = torch.randn(order, order, dtype=torch.complex128)
    generator = -2j * (values + values.mH) / order**0.5
    return inference(lambda: linalg.matrix_exp(generator))


def tensor_network(bond: int = 2048, physical: int = 2, sites: int = 8) -> Program:
    """The overlap of a matrix product state with itself, site by site."""
    tensors = [torch.randn(bond, physical, bond, dtype=torch.complex128) for _ in range(sites)]
    start = torch.eye(bond, dtype=torch.complex128)

    def contract() -> Tensor:
        environment = start
        for tensor in tensors:
            half = torch.einsum("ab,bsc->asc", environment, tensor)
            environment = torch.einsum("asd,asc->dc", tensor.conj(), half) / (bond * physical)
        return environment

    return inference(contract)


def ridge_regression(samples: int = 32768, features: int = 6144, targets: int = 64) -> Program:
    """By the normal equations. The features have scales that span six decades."""
    inputs = torch.randn(samples, features, dtype=torch.float64) * torch.logspace(-3, 3, features, dtype=torch.float64)
    outputs = torch.randn(samples, targets, dtype=torch.float64)

    def fit() -> Tensor:
        gram = inputs.T @ inputs
        gram.diagonal().add_(1.0)
        return torch.cholesky_solve(inputs.T @ outputs, linalg.cholesky(gram))

    return inference(fit)


def purification(orbitals: int = 6144, steps: int = 8) -> Program:
    """McWeeny's iteration for the density matrix of a disordered, insulating chain."""
    sites = torch.arange(orbitals, dtype=torch.float64)
    distances = (sites[:, None] - sites).abs()
    hopping = torch.randn(orbitals, orbitals, dtype=torch.float64) * 0.05 * torch.exp(-distances / 4)
    hamiltonian = hopping + hopping.T + torch.diag(1 - 2 * (sites % 2))
    start = torch.eye(orbitals, dtype=torch.float64) / 2 - hamiltonian / 5

    def purify() -> Tensor:
        density = start
        for _ in range(steps):
            square = density @ density
            density = 3 * square - 2 * square @ density
        return density

    return inference(purify)
