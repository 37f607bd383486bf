"""Products with torch tensors."""

import torch


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, operator):
        ctx.operator = operator
        return torch.from_numpy(operator @ x.detach().cpu().numpy()).to(x.device)

    @staticmethod
    def backward(ctx, gradient):
        return ctx.operator.T @ gradient, None
