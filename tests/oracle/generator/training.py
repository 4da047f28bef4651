"""The gradients module, and runs of several steps. A definition changes a variable by replacing
it in the arguments."""

import torch
from general import set_dynamic_slice, set_slice


def assigning(function):
    def definition(a):
        a.x[0] = function(a)
        return []

    return definition


def execute_with_gradients(a):
    x = a.x[0] if a.x[0].requires_grad else a.x[0].clone().requires_grad_()
    value = (x * x)[0]
    return value, *torch.autograd.grad(value, x, create_graph=True)


def gradient_descent_update(a):
    count = len(a.x) // 2
    for i in range(1, 1 + count):
        a.x[i] = (a.x[i].double() - float(a.x[0]) * a.x[i + count].double()).to(a.torch_dtype)
    return []


def adam(a, grads, rates, **options):
    """Steps a.x[0], whose mean, square and count of steps are a.x[2:5]."""
    x = a.x[0].double()
    optimiser = torch.optim.AdamW([x], **options)
    names = {"exp_avg": 2, "exp_avg_sq": 3, "step": 4}
    optimiser.state[x] = {name: a.x[place].double() for name, place in names.items()}
    for grad, rate in zip(grads, rates):
        x.grad, optimiser.param_groups[0]["lr"] = grad.double(), float(rate)
        optimiser.step()
    a.x[0] = x.detach().to(a.torch_dtype)
    for name, place in names.items():
        a.x[place] = optimiser.state[x][name].to(a.torch_dtype)
    return []


def adam_steps(a):
    return adam(a, a.x[1], a.x[5], betas=(0.8, 0.95), eps=1e-3, weight_decay=0.1)


def batch_norm_steps(a):
    layer = torch.nn.BatchNorm1d(len(a.x[1]), eps=0.01, momentum=0.3, affine=False).double()
    layer.running_mean, layer.running_var = a.x[1].double(), a.x[2].double()
    for batch in a.x[0].double():
        layer(batch)
    a.x[1:3] = layer.running_mean.to(a.torch_dtype), layer.running_var.to(a.torch_dtype)
    return layer.eval()(a.x[0][0].double()).to(a.torch_dtype)


def clip_by_global_norm(a):
    norm = torch.cat([x.double().flatten() for x in a.x]).norm()
    results = *(x * a.n[0] / norm.clamp(min=a.n[0]) for x in a.x), norm
    return [y.to(a.torch_dtype) for y in results]


# test_training.c has the same arguments and settings.
RUNS = {
    "adam_steps": "v[19] x[8,19] v[19]:0:0 v[19]:0:0 v[]:0:0 x[8]:0.01:0.1",
    "batch_norm_steps": "x[4,5,3,2] v[3] v[3]:1:2",
}

DEFINITIONS = {
    "variable": lambda a: a.x[0],
    "stop_gradient": lambda a: a.x[0],
    "assign": assigning(lambda a: a.x[1]),
    "assign_slice": assigning(set_slice),
    "assign_dynamic_slice": assigning(set_dynamic_slice),
    "execute_with_gradients": execute_with_gradients,
    "gradient_descent_update": gradient_descent_update,
    "adam_update": lambda a: adam(a, [a.x[1]], [a.x[5]], weight_decay=a.n[0]),
    "clip_by_global_norm": clip_by_global_norm,
    "adam_steps": adam_steps,
    "batch_norm_steps": batch_norm_steps,
}
