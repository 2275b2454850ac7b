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

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(libraries pinnjet::io $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
  if(NOT name MATCHES "^step") # these have their own main, and are timed by bench/peers
    if(NOT TARGET benchmark::benchmark)
      continue()
    endif()
    list(APPEND libraries benchmark::benchmark_main benchmark::benchmark)
  endif()
  pinnjet_program(bench_${name} GROUP benchmarks SOURCES "${source}" FILE ${name} LINK ${libraries})
endforeach()

if(TARGET bench_step_cuda AND PINNJET_WERROR)
  # Any spill, stack frame or local array in a kernel fails the build; -v prints ptxas's report.
  target_compile_options(bench_step_cuda PRIVATE -Xptxas=-v,-warn-spills,-warn-lmem-usage,-Werror)
endif()
