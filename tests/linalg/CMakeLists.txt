descent_test(linalg basis_test.cpp cholesky_test.cpp updatable_qr_test.cpp)
