"""usage: blas_calls.py JOB. Calls BLAS through numpy and scipy."""

import ctypes
import sys
import time

import numpy as np


def products():
    a, b = np.ones((90, 310)), np.ones((310, 170))
    for _ in range(7):
        a @ b
    for kind in np.float32, np.complex64, np.complex128:
        a.astype(kind) @ b.astype(kind)
    a @ a.T
    a @ b[:, 0].copy()
    a[0] @ a[1]


def large():
    a, b, out = np.ones((900, 1100)), np.ones((1100, 1000)), np.ones((900, 1000))
    start = time.perf_counter()
    for _ in range(3):
        np.matmul(a, b, out=out)
    print(3 * 2 * 900 * 1000 * 1100 / (time.perf_counter() - start))


def fortran():
    from scipy.linalg import blas

    a, b, square = np.ones((9, 31)), np.ones((31, 17)), np.eye(9)
    blas.dgemm(1, a, b)
    blas.cgemm(1, a, b)
    blas.dsyrk(1, a)
    blas.dsyr2k(1, a, a)
    blas.dsymm(1, square, a)
    blas.dtrsm(1, square, a.T, side=1)
    blas.dtrmm(1, square, a)
    blas.sgemv(1, a, b[:, 0])
    blas.dger(1, a[0], b[0])
    blas.ddot(a[0], a[1])
    blas.zaxpy(a[0], a[1])


def cblas():
    """The routines that numpy does not reach, with 9 rows, 31 columns and 17 for k."""
    library = ctypes.CDLL("libblas.so.3")
    a, b, c = (np.eye(64).ctypes.data_as(ctypes.c_void_p) for _ in range(3))
    one = ctypes.c_double(1)
    by_column, plain, upper, unit, left, right = 102, 111, 121, 132, 141, 142
    library.cblas_dsyr2k(by_column, upper, plain, 9, 17, one, a, 64, b, 64, one, c, 64)
    library.cblas_dsymm(by_column, left, upper, 9, 31, one, a, 64, b, 64, one, c, 64)
    library.cblas_dtrsm(by_column, right, upper, plain, unit, 9, 31, one, a, 64, b, 64)
    library.cblas_dger(by_column, 9, 31, one, a, 1, b, 1, c, 64)
    library.cblas_daxpy(9, one, a, 1, b, 1)


globals()[sys.argv[1]]()
