# The race's C++ contenders, one program each. `run` builds them against the peers that it
# installed. Without DESCENT_PEERS, those whose headers the system has are still built and linted.
set(DESCENT_PEERS "" CACHE PATH "The conda environment that holds the race's peers")

add_custom_target(race)

function(descent_contender name)
  add_executable(race_${name} ${name}.cpp)
  descent_target(race_${name})
  target_link_libraries(race_${name} PRIVATE bench_support)
  add_dependencies(race race_${name})
endfunction()

# A peer is compiled for this machine, with its reductions vectorised.
function(descent_peer name include)
  descent_contender(${name})
  target_include_directories(race_${name} SYSTEM PRIVATE ${include})
  target_compile_options(race_${name} PRIVATE ${native} -fopenmp-simd)
endfunction()

descent_contender(read)
if(TARGET descent_io)
  descent_contender(descent)
  target_link_libraries(race_descent PRIVATE descent::io)
  target_compile_definitions(race_descent PRIVATE
    COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
endif()

# Not cached, so that they follow DESCENT_PEERS.
set(CMAKE_PREFIX_PATH ${DESCENT_PEERS} ${CMAKE_PREFIX_PATH})
find_path(eigen_include Eigen/Core PATH_SUFFIXES eigen3 NO_CACHE)
find_path(openblas_include openblas_config.h PATH_SUFFIXES openblas NO_CACHE)
# The archive, since a search path into the environment would bring its OpenMP runtime along.
find_library(openblas_library libopenblas.a NO_CACHE)
find_path(ensmallen_include ensmallen.hpp NO_CACHE)

if(eigen_include)
  descent_peer(eigen ${eigen_include})
endif()
if(openblas_include AND openblas_library)
  descent_peer(openblas ${openblas_include})
  target_link_libraries(race_openblas PRIVATE ${openblas_library} pthread)
endif()
if(openblas_include AND openblas_library AND eigen_include)
  descent_peer(gemm "${openblas_include};${eigen_include}")
  target_link_libraries(race_gemm PRIVATE ${openblas_library} pthread)
endif()
if(ensmallen_include)
  descent_peer(ensmallen ${ensmallen_include})
  target_compile_definitions(race_ensmallen PRIVATE ARMA_NO_DEBUG ARMA_DONT_USE_WRAPPER)
endif()
