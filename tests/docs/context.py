"""The definitions that the manual's Python fragments may use."""

import pathlib

import accel

gpu = accel.open_device()
stream = gpu.create_stream()
source = pathlib.Path(__file__).with_name("context.cu").read_text()

n, blocks = 1024, 4
x = gpu.allocate(4 * n).view("float32")
y = gpu.allocate(4 * n).view("float32")
stream.fill(x, 1)
stream.fill(y, 10)
