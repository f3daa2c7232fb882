descent_test(kernels
  class_updates_test.cpp
  dispatch_test.cpp losses_test.cpp packing_test.cpp passes_test.cpp public_test.cpp
  recursion_test.cpp slabs_test.cpp updates_test.cpp vectors_test.cpp)
