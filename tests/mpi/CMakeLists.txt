find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# The script starts this program under the launcher, so CTest does not run it directly.
add_executable(cluster_test cluster_test.cpp)
descent_target(cluster_test)
target_include_directories(cluster_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cluster_test PRIVATE descent::mpi Catch2::Catch2WithMain)

add_test(NAME mpi COMMAND Python3::Interpreter -B -m unittest test_ranks
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST mpi PROPERTY ENVIRONMENT
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
  MPIEXEC=${MPIEXEC_EXECUTABLE}
  DESCENT=$<TARGET_FILE:descent_cli>
  DESCENT_MPI=$<TARGET_FILE:descent_mpi_cli>
  CLUSTER_TEST=$<TARGET_FILE:cluster_test>)
# Beside a busy process, each round would wait for a time slice.
set_property(TEST mpi PROPERTY RUN_SERIAL ON)
