descent_require(benchmark)

# Only the peers and the read-only loop are compiled for this machine; descent never is.
set(DESCENT_PEER_ARCH native CACHE STRING "The -march of the race's C++ peers")
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native DESCENT_HAS_MARCH_NATIVE)
set(native $<$<BOOL:${DESCENT_HAS_MARCH_NATIVE}>:-march=${DESCENT_PEER_ARCH}>)

add_library(bench_support STATIC support/read_loop.cpp)
descent_target(bench_support)
target_compile_options(bench_support PRIVATE ${native})
target_include_directories(bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support PUBLIC descent::descent)

foreach(name IN ITEMS call epoch kernel sweep)
  add_executable(${name}_bench ${name}_bench.cpp)
  descent_target(${name}_bench)
  target_link_libraries(${name}_bench PRIVATE bench_support benchmark::benchmark)
endforeach()

add_subdirectory(race)
if(DESCENT_MPI)
  add_subdirectory(mpi)
endif()
