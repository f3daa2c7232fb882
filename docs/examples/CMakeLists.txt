# Each example checks its own results, and exits with 0 if they are right.
foreach(source checkpoint.cpp eigen.cpp fit.c neural_network.cpp online.cpp sparse.cpp vector.cpp)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  descent_target(example_${name})
  target_link_libraries(example_${name} PRIVATE descent::descent)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

descent_require(Eigen3)
target_link_libraries(example_eigen PRIVATE Eigen3::Eigen)
