"""Debian's LIBLINEAR, called as its tool liblinear-train calls it once the file is read."""

import ctypes
from ctypes import POINTER, Structure, byref, c_double, c_int, c_void_p
from typing import Any

import numpy as np
from sparse_data import SparseData

VERSION = 230  # Whose linear.h the structures below follow.
SOLVERS = {"dual": 7, "primal": 0}  # Of logistic regression with L2.
FEATURE_NODE = np.dtype([("index", "int32"), ("value", "float64")], align=True)


class Problem(Structure):
    _fields_ = [("l", c_int), ("n", c_int), ("y", c_void_p), ("x", c_void_p), ("bias", c_double)]


class Parameter(Structure):
    _fields_ = [
        ("solver_type", c_int),
        ("eps", c_double),
        ("C", c_double),
        ("nr_weight", c_int),
        ("weight_label", c_void_p),
        ("weight", c_void_p),
        ("p", c_double),
        ("init_sol", c_void_p),
    ]


class Model(Structure):
    _fields_ = [
        ("param", Parameter),
        ("nr_class", c_int),
        ("nr_feature", c_int),
        ("w", POINTER(c_double)),
    ]


library = ctypes.CDLL("liblinear.so.4")
if c_int.in_dll(library, "liblinear_version").value != VERSION:
    raise ImportError(f"the race calls LIBLINEAR {VERSION / 100:.2f}, and this is another version")
library.train.restype = POINTER(Model)
# Silence, from C. A Python callback would swallow the exception that ends a slow attempt.
library.set_print_string_function(library.strlen)


class Logistic:
    """Fits with no bias, to rows that are already in the library's own form."""

    def __init__(self, data: SparseData, cost: float) -> None:
        x = data.entries
        rows, columns = x.shape
        self.cost = cost
        self.nodes = np.zeros(x.nnz + rows, FEATURE_NODE)
        self.nodes["index"] = np.insert(x.indices + 1, x.indptr[1:], -1)  # -1 ends a row.
        self.nodes["value"] = np.insert(x.data, x.indptr[1:], 0)
        firsts = x.indptr[:-1] + np.arange(rows)
        self.starts = self.nodes.ctypes.data + FEATURE_NODE.itemsize * firsts
        self.y = 2 * data.y.astype(float) - 1
        self.problem = Problem(rows, columns, self.y.ctypes.data, self.starts.ctypes.data, -1)

    def __call__(self, solver: str, tolerance: float) -> Any:
        library.srand(1)  # The dual solver's order of rows, as in a new process.
        parameter = Parameter(SOLVERS[solver], tolerance, self.cost)
        model = library.train(byref(self.problem), byref(parameter))
        theta = np.append(np.ctypeslib.as_array(model.contents.w, (self.problem.n,)), 0)
        library.free_and_destroy_model(byref(model))
        return theta
