set(MPI_CXX_SKIP_MPICXX ON) # Only the C API is used.
find_package(MPI REQUIRED COMPONENTS CXX)

add_library(descent_mpi STATIC communicator.cpp)
add_library(descent::mpi ALIAS descent_mpi)
descent_target(descent_mpi)
target_link_libraries(descent_mpi PUBLIC descent::descent MPI::MPI_CXX)
