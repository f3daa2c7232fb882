# tests/package/run builds the consumer outside the checkout. This target only tells editors and
# clang-tidy how to read its sources.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL
  consumer/files.cpp consumer/host.cpp consumer/plugin.cpp)
descent_target(consumer_sources)
set_target_properties(consumer_sources PROPERTIES UNITY_BUILD OFF)
target_include_directories(consumer_sources SYSTEM PRIVATE ${DESCENT_XSIMD_INCLUDE})
if(TARGET descent_mpi)
  target_sources(consumer_sources PRIVATE consumer/ranks.cpp)
  target_link_libraries(consumer_sources PRIVATE descent::mpi)
endif()
