"""Compiles a perceptron with TVM, exports it as a library, and runs it three times."""

import numpy as np
import tvm
from tvm import relax
from tvm.relax.frontend import nn


class Perceptron(nn.Module):
    def __init__(self):
        self.hidden, self.last = nn.Linear(784, 256), nn.Linear(256, 10)

    def forward(self, x):
        return nn.softmax(self.last(nn.relu(self.hidden(x))))


module, weights = Perceptron().export_tvm({"forward": {"x": nn.spec.Tensor((4, 784), "float32")}})
tvm.compile(relax.get_pipeline("zero")(module), target="llvm").export_library("model.so")
machine = relax.VirtualMachine(tvm.runtime.load_module("./model.so"), tvm.cpu())
shapes = [(4, 784), *([int(size) for size in weight.shape] for _, weight in weights)]
inputs = [tvm.runtime.tensor(np.zeros(shape, "float32")) for shape in shapes]
for _ in range(3):
    print(round(float(machine["forward"](*inputs).numpy().sum()), 3))
