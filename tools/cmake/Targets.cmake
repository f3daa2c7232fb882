# Settings for the project's own targets. All are private, so a consumer inherits none.
function(descent_target target)
  target_compile_features(${target} PRIVATE cxx_std_23)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 23 C_EXTENSIONS OFF CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
    $<$<BOOL:${DESCENT_WERROR}>:-Werror>)
  # A parent project with no build type has not asked for slow code.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  # Catch2 2's macros use __COUNTER__.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-c2y-extensions>)
  if(CMAKE_UNITY_BUILD)
    # GCC takes each source in a unity build for a header, where a local type would be a fault.
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()
