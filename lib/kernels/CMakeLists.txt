descent_require(xsimd)

# Compiles the one kernel source for an instruction set. It is optimised and kept out of LTO in
# every build type, so that nothing wide is left as a function that baseline code could share.
# The compiler's own vectoriser finds only address arithmetic there, and slows it down.
function(descent_kernels isa arch)
  set(target descent_kernels_${isa})
  add_library(${target} OBJECT table.cpp)
  descent_target(${target})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PRIVATE ${DESCENT_XSIMD_INCLUDE})
  target_compile_definitions(${target} PRIVATE
    DESCENT_ISA="${isa}" DESCENT_TABLE=${isa}_kernels "DESCENT_ARCH=${arch}")
  target_compile_options(${target} PRIVATE
    -O3 -fno-lto -fno-exceptions -fno-fast-math -ffp-contract=fast
    -fno-tree-vectorize -fno-tree-slp-vectorize ${ARGN})
  # Copies of a loop for each outcome of a test are a sixth of the code, and gain next to nothing.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-ipa-cp-clone
    -fno-unswitch-loops -fno-split-loops -fno-split-paths -fno-version-loops-for-strides
    -fno-loop-unroll-and-jam -freorder-blocks-algorithm=simple -fno-align-jumps -fno-align-labels>)
  if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
    # In flattened code these checks take minutes to compile. Every access is still checked.
    target_compile_options(${target} PRIVATE -O1 -fno-sanitize-address-use-after-scope
      -fno-sanitize=null,alignment,pointer-overflow,object-size)
  endif()
  target_sources(descent PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  descent_kernels(sse2 xsimd::sse2 -mno-avx)
  descent_kernels(avx2 xsimd::fma3<xsimd::avx2> -mavx2 -mfma -mno-avx512f)
  descent_kernels(avx512 xsimd::avx512f -mavx512f -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  descent_kernels(neon xsimd::neon64)
else()
  message(FATAL_ERROR "descent has kernels for x86-64 and AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
