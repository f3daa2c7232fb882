add_library(descent STATIC
  runtime/dispatch.cpp
  runtime/memory.cpp
  runtime/slices.cpp
  runtime/threads.cpp
  linalg/basis.cpp
  linalg/cholesky.cpp
  linalg/updatable_qr.cpp
  data/batch_loader.cpp
  data/checks.cpp
  data/compressed_rows.cpp
  data/datasets.cpp
  data/dense_design.cpp
  data/design.cpp
  data/gram_accumulator.cpp
  data/matrix.cpp
  data/paired_sums.cpp
  data/public_kernels.cpp
  data/row_gram.cpp
  data/sampling.cpp
  data/scaling.cpp
  data/sparse.cpp
  data/sparse_checks.cpp
  data/sparse_design.cpp
  data/sparse_gram.cpp
  data/sparse_subset.cpp
  data/statistics.cpp
  objective/class_sweep.cpp
  objective/column_sweep.cpp
  objective/gram_shortcut.cpp
  objective/loss_sweep.cpp
  objective/objective.cpp
  objective/penalty.cpp
  objective/problem.cpp
  objective/residual_profile.cpp
  solvers/exact/centres.cpp
  solvers/exact/certificates.cpp
  solvers/exact/conjugate_steps.cpp
  solvers/exact/coordinate_descent.cpp
  solvers/exact/dual_newton.cpp
  solvers/exact/hessian.cpp
  solvers/exact/iterate.cpp
  solvers/exact/lasso.cpp
  solvers/exact/lbfgs.cpp
  solvers/exact/lbfgs_memory.cpp
  solvers/exact/line_search.cpp
  solvers/exact/newton_cg.cpp
  solvers/exact/row_system.cpp
  fit/minimize.cpp
  fit/online.cpp
  fit/sliding_window.cpp
  fit/stepper.cpp
  fit/stream_checker.cpp)
add_library(descent::descent ALIAS descent)
descent_target(descent)
target_compile_features(descent INTERFACE cxx_std_20) # All that the public headers need.
target_include_directories(descent PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(descent PRIVATE DESCENT_VERSION="${PROJECT_VERSION}")
# The hot loops are in the kernels, so -O3 would only make the rest larger. Its loops over
# the parameters should still be vectorised. The other flags keep programs small.
target_compile_options(descent PRIVATE $<$<CONFIG:Release>:-O2>
  $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic -fno-align-jumps -fno-align-labels
    -freorder-blocks-algorithm=simple -fno-reorder-blocks-and-partition -fno-partial-inlining
    -fno-align-functions>)

# Code that decides and delegates, and has no long loop of its own, is compiled for size.
add_library(descent_control OBJECT
  runtime/archive.cpp
  runtime/cluster.cpp
  runtime/constant.cpp
  runtime/error.cpp
  runtime/fields.cpp
  data/column_subset.cpp
  data/prepared_data.cpp
  data/rows.cpp
  objective/classes.cpp
  objective/family.cpp
  objective/offset_intercept.cpp
  solvers/exact/auto_solver.cpp
  solvers/exact/choice.cpp
  solvers/exact/newton.cpp
  solvers/exact/subproblem.cpp
  solvers/exact/working_sets.cpp
  options/table.cpp
  options/validate.cpp
  fit/checkpoint.cpp
  fit/checkpoint_options.cpp
  fit/checkpoint_version1.cpp
  fit/minimum_bound.cpp
  fit/names.cpp
  fit/stopping.cpp
  fit/trainer.cpp)
descent_target(descent_control)
target_compile_options(descent_control PRIVATE $<$<CONFIG:Release>:-Os>)
target_sources(descent PRIVATE $<TARGET_OBJECTS:descent_control>)

add_subdirectory(kernels)
add_subdirectory(model)
add_subdirectory(solvers/online)
add_subdirectory(solvers/softmax)
add_subdirectory(solvers/stochastic)

# A program that only fits links neither streams, metrics nor the C interface, in a unity build too.
get_target_property(sources descent SOURCES)
list(FILTER sources INCLUDE REGEX "\\.cpp$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP fit)
list(FILTER sources INCLUDE REGEX "online|window|stream_|stepper|minimize|datasets|public_|metrics|objective\\.cpp")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP rest)
set_target_properties(descent PROPERTIES UNITY_BUILD_MODE GROUP)

if(DESCENT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(descent PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()
