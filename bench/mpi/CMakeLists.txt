add_executable(mpi_bench mpi_bench.cpp)
descent_target(mpi_bench)
target_link_libraries(mpi_bench PRIVATE descent::mpi)
