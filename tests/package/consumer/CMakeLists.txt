# A user's project. tests/package/run copies it out of the checkout, with the README's example as
# readme.cpp and the C example as fit.c.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
enable_testing()

# Its own xsimd, of another version than descent's.
find_package(xsimd REQUIRED PATHS ${OWN_XSIMD} NO_DEFAULT_PATH)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(descent GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(descent)
else()
  find_package(descent 0.1 REQUIRED COMPONENTS io OPTIONAL_COMPONENTS mpi)
endif()

function(program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME consumer_${name} COMMAND ${name})
endfunction()

program(readme readme.cpp descent::descent)
program(fit fit.c descent::descent)

add_library(plugin SHARED plugin.cpp)
target_compile_definitions(plugin PRIVATE OWN_XSIMD_MAJOR=${xsimd_VERSION_MAJOR})
target_link_libraries(plugin PRIVATE descent::descent xsimd)
target_link_options(plugin PRIVATE LINKER:--no-undefined)
program(host host.cpp plugin)

if(TARGET descent::io)
  program(files files.cpp descent::io)
endif()
if(TARGET descent::mpi)
  program(ranks ranks.cpp descent::mpi)
endif()
