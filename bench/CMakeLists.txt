# Each NAME.cpp or NAME.cu is the target bench_NAME and the program bench/NAME.
if(NOT PINNJET_BENCHMARKS OR NOT TARGET pinnjet::io)
  return()
endif()
pinnjet_dependency(benchmark)
if(TARGET benchmark::benchmark)
  get_target_property(imported benchmark::benchmark IMPORTED)
  if(imported) # for the summary
    set_target_properties(benchmark::benchmark PROPERTIES IMPORTED_GLOBAL ON)
  endif()
endif()
add_custom_target(benchmarks)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
if(NOT TARGET pinnjet::cuda)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()

list(FILTER sources EXCLUDE REGEX "/adaptive\\.cpp$")
if(TARGET examples_support)
  pinnjet_program(bench_adaptive GROUP benchmarks SOURCES adaptive.cpp FILE adaptive
                  LINK examples_support pinnjet::io)
  target_include_directories(bench_adaptive PRIVATE "${PROJECT_SOURCE_DIR}")
  if(NOT PINNJET_QUICK_BUILD AND CMAKE_BUILD_TYPE MATCHES "Rel")
    add_test(NAME adaptive_accuracy COMMAND bench_adaptive --check)
    set_tests_properties(adaptive_accuracy PROPERTIES TIMEOUT 900 RUN_SERIAL ON)
  endif()
endif()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(libraries pinnjet::io $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
  if(NOT name MATCHES "^(step|busy_cores)") # these have their own main
    if(NOT TARGET benchmark::benchmark)
      continue()
    endif()
    list(APPEND libraries benchmark::benchmark_main benchmark::benchmark)
  endif()
  pinnjet_program(bench_${name} GROUP benchmarks SOURCES "${source}" FILE ${name} LINK ${libraries})
endforeach()

find_library(PINNJET_SLEEF sleef)
find_path(PINNJET_SLEEF_INCLUDE sleef.h)
if(TARGET bench_activations AND PINNJET_SLEEF AND PINNJET_SLEEF_INCLUDE)
  target_compile_definitions(bench_activations PRIVATE BENCH_WITH_SLEEF)
  target_include_directories(bench_activations SYSTEM PRIVATE "${PINNJET_SLEEF_INCLUDE}")
  target_link_libraries(bench_activations PRIVATE "${PINNJET_SLEEF}")
endif()

if(TARGET bench_step_cuda AND PINNJET_WERROR)
  # nvcc keeps the PTX, so that a test can have ptxas report on it.
  set(kept "${CMAKE_CURRENT_BINARY_DIR}/kept")
  file(MAKE_DIRECTORY "${kept}")
  target_compile_options(bench_step_cuda PRIVATE --keep "--keep-dir=${kept}")
  foreach(architecture sm_80 sm_90)
    set(command "${CUDAToolkit_BIN_DIR}/ptxas" -v -arch=${architecture} "${kept}/step_cuda.ptx" -o
                "${kept}/${architecture}.cubin")
    add_test(NAME no_local_memory_${architecture}
             COMMAND "${CMAKE_COMMAND}" "-Dcommand=${command}" -P
                     "${PROJECT_SOURCE_DIR}/cmake/tests/local_memory.cmake")
  endforeach()
endif()
