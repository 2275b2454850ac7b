# Each tests/fuzz/NAME.cpp is a libFuzzer program, tests/fuzz/NAME. Its test is a brief seeded run.
if(NOT PINNJET_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "PINNJET_FUZZ needs Clang, but the compiler is ${CMAKE_CXX_COMPILER_ID}")
endif()

file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  pinnjet_program(fuzz_${name} GROUP tests SOURCES "${source}" FILE fuzz/${name} LINK test_support
                  HEADER_ONLY) # so that the fuzzer sees the parsers' branches
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=20000 -max_total_time=10)
  set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endforeach()

# Random bytes would never get past the first line of a mesh, so this run starts from valid ones.
file(GLOB meshes io/meshes/disc-*)
list(JOIN meshes "," meshes)
add_test(NAME fuzz_meshes
         COMMAND fuzz_parsers -seed=1 -runs=20000 -max_total_time=10 "-seed_inputs=${meshes}")
set_tests_properties(fuzz_meshes PROPERTIES LABELS fuzz)
