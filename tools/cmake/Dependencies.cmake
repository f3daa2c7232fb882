# descent_require(name) makes a dependency available in the calling directory. It takes an installed
# copy that is new enough, and otherwise downloads a pinned release. Headers are system headers.
#
#   xsimd           the variable DESCENT_XSIMD_INCLUDE
#   CLI11           CLI11::CLI11
#   nlohmann_json   nlohmann_json::nlohmann_json
#   FastFloat       FastFloat::fast_float
#   Eigen3          Eigen3::Eigen
#   Catch2          Catch2::Catch2WithMain
#   benchmark       benchmark::benchmark

include(FetchContent)

function(descent_require name)
  if(name STREQUAL "xsimd")
    descent_require_xsimd(MINIMUM 8.1
      URL https://github.com/xtensor-stack/xsimd/archive/14.2.0.tar.gz
      SHA256 21e841ab684b05331e81e7f782431753a029ef7b7d9d6d3ddab837e7782a40ee)
  elseif(name STREQUAL "CLI11")
    descent_require_package(CLI11 TARGET CLI11::CLI11 MINIMUM 2.1 HEADERS include
      URL https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
      SHA256 46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
  elseif(name STREQUAL "nlohmann_json")
    descent_require_package(nlohmann_json TARGET nlohmann_json::nlohmann_json MINIMUM 3.11
      HEADERS include
      URL https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
      SHA256 4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
  elseif(name STREQUAL "FastFloat")
    descent_require_package(FastFloat TARGET FastFloat::fast_float MINIMUM 3.9 HEADERS include
      URL https://github.com/fastfloat/fast_float/archive/v8.1.0.tar.gz
      SHA256 4bfabb5979716995090ce68dce83f88f99629bc17ae280eae79311c5340143e1)
  elseif(name STREQUAL "Eigen3")
    descent_require_package(Eigen3 TARGET Eigen3::Eigen MINIMUM 3.4 HEADERS .
      URL https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
      SHA256 e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec)
  elseif(name STREQUAL "Catch2")
    descent_require_package(Catch2 TARGET Catch2::Catch2WithMain MINIMUM 2.13.5
      URL https://github.com/catchorg/Catch2/archive/v3.16.0.tar.gz
      SHA256 0957cae5821b17ce07f0833aaa52b5137643a8382203221f363a8303c109af34)
  elseif(name STREQUAL "benchmark")
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_WERROR OFF)
    descent_require_package(benchmark TARGET benchmark::benchmark MINIMUM 1.7
      URL https://github.com/google/benchmark/archive/v1.9.5.tar.gz
      SHA256 9631341c82bac4a288bef951f8b26b41f69021794184ece969f8473977eaa340)
  else()
    message(FATAL_ERROR "descent_require: unknown dependency ${name}")
  endif()
endfunction()

# Unpacks a release without running its CMakeLists.txt, and returns its folder in `source`.
function(descent_download name url sha256 source)
  string(TOLOWER descent_${name} content)
  message(STATUS "descent: no suitable ${name} is installed; using ${url}")
  FetchContent_Declare(${content} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${content})
  set(${source} ${${content}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# A folder instead of a target, so that a parent project's `xsimd` target may be any version.
function(descent_require_xsimd)
  cmake_parse_arguments(arg "" "MINIMUM;URL;SHA256" "" ${ARGN})
  find_path(DESCENT_XSIMD_INCLUDE xsimd/xsimd.hpp DOC "The folder that holds xsimd/xsimd.hpp")
  if(DESCENT_XSIMD_INCLUDE)
    file(READ ${DESCENT_XSIMD_INCLUDE}/xsimd/config/xsimd_config.hpp config)
    string(REGEX MATCH "VERSION_MAJOR ([0-9]+)[^0-9]+VERSION_MINOR ([0-9]+)" found "${config}")
    if("${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" VERSION_GREATER_EQUAL arg_MINIMUM)
      return()
    endif()
  endif()
  descent_download(xsimd ${arg_URL} ${arg_SHA256} source)
  set_property(CACHE DESCENT_XSIMD_INCLUDE PROPERTY VALUE ${source}/include)
endfunction()

# A header-only package names its HEADERS folder. Any other is built by its own CMakeLists.txt.
function(descent_require_package name)
  cmake_parse_arguments(arg "" "TARGET;MINIMUM;HEADERS;URL;SHA256" "" ${ARGN})
  if(TARGET ${arg_TARGET})
    return()
  endif()

  # Version files accept only their own major version. Asking for one that nothing has lists what
  # is installed without defining targets, which a copy that is too old would leave in the way.
  find_package(${name} 9999 EXACT CONFIG QUIET)
  foreach(config version IN ZIP_LISTS ${name}_CONSIDERED_CONFIGS ${name}_CONSIDERED_VERSIONS)
    if(version VERSION_GREATER_EQUAL arg_MINIMUM)
      cmake_path(GET config PARENT_PATH folder)
      set_property(CACHE ${name}_DIR PROPERTY VALUE ${folder})
      find_package(${name} CONFIG REQUIRED)
      break()
    endif()
  endforeach()
  if(TARGET ${arg_TARGET})
    return()
  endif()

  descent_download(${name} ${arg_URL} ${arg_SHA256} source)
  if(DEFINED arg_HEADERS)
    add_library(${arg_TARGET} INTERFACE IMPORTED)
    target_include_directories(${arg_TARGET} INTERFACE ${source}/${arg_HEADERS})
  else()
    set(CMAKE_CXX_STANDARD 23) # Catch2 prints std::string_view only if it was built to.
    add_subdirectory(${source} ${PROJECT_BINARY_DIR}/dependencies/${name} EXCLUDE_FROM_ALL SYSTEM)
  endif()
endfunction()
