# Each NAME.cpp here or in problems/ is a program. docs/gallery.md repeats the bounds of their tests.
if(NOT PINNJET_EXAMPLES OR NOT TARGET pinnjet::io)
  return()
endif()
pinnjet_dependency(CLI11)
if(NOT TARGET CLI11::CLI11)
  return()
endif()

add_subdirectory(support)
add_custom_target(examples)
add_custom_target(problems)

set(libraries examples_support pinnjet::io $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>
              $<TARGET_NAME_IF_EXISTS:pinnjet::analysis>)
pinnjet_precompiled(examples_header HEADERS <pinnjet/pinnjet.hpp> <pinnjet/io.hpp>
                    LINK ${libraries})

# For each training example: steps, a member of its first run, and the most that this may then be.
# Each bound is below what three steps reach. An example with no reference is judged by its loss.
set(allen_cahn_goal 25 loss 0.05)
set(burgers_goal 40 rel_l2 0.1)
set(cavity_goal 150 loss 0.05)
set(diffusion_goal 25 rel_l2 0.7)
set(high_dimensions_goal 400 rel_l2 0.05)
set(navier_stokes_goal 60 rel_l2 0.25)
set(operator_goal 1000 rel_l2 0.05)
set(poisson_goal 1500 rel_l2 0.05)
set(poisson_holes_goal 150 loss 0.05)
set(separable_goal 60 rel_l2 0.05)

# add_number_test(<test> SCRIPT <name> PATH <key>... WITHIN <least> <most> COMMAND <word>...)
function(add_number_test test)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SCRIPT" "PATH;WITHIN;COMMAND")
  set(out "${CMAKE_CURRENT_BINARY_DIR}/results/${test}")
  list(POP_FRONT arg_WITHIN least most)
  add_test(NAME ${test}
           COMMAND "${CMAKE_COMMAND}" "-Dcommand=${arg_COMMAND};--out;${out}" "-Dout=${out}"
                   "-Dpath=${arg_PATH}" -Dleast=${least} -Dmost=${most} -P
                   "${PROJECT_SOURCE_DIR}/tests/examples/check_${arg_SCRIPT}.cmake")
  set_tests_properties(${test} PROPERTIES LABELS examples TIMEOUT 300)
endfunction()

# A build that is not optimised only takes three steps.
function(add_training_test test example)
  set(goal ${${example}_goal})
  if(PINNJET_QUICK_BUILD OR NOT goal)
    set(goal 3 steps 3)
  endif()
  list(POP_FRONT goal steps member most)
  add_number_test(${test} SCRIPT training PATH runs 0 ${member} WITHIN 0 ${most}
                  COMMAND ${ARGN} $<TARGET_FILE:${example}> --epochs ${steps} --seconds 1e6 --seeds 1)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(name MATCHES "^(minimal|adaptive)$") # these stand alone, as in the README
    set(header_only "")
    if(name STREQUAL "adaptive") # as the README builds it
      set(header_only HEADER_ONLY)
    endif()
    pinnjet_program(${name} GROUP examples SOURCES "${source}" ${header_only})
    add_test(NAME example_${name} COMMAND "${CMAKE_COMMAND}" -Dcommand=$<TARGET_FILE:${name}> -P
                                          "${PROJECT_SOURCE_DIR}/tests/examples/check_${name}.cmake")
    set_tests_properties(example_${name} PROPERTIES LABELS examples TIMEOUT 300 RUN_SERIAL ON)
    continue()
  endif()
  if(name STREQUAL "runtime") # for the heat equation, u(-0.5, 1) is exp(-0.1 π²)
    pinnjet_program(${name} GROUP examples SOURCES "${source}")
    add_test(NAME example_${name} COMMAND ${name} "1 u_t" "-0.1 u_xx")
    set_tests_properties(example_${name} PROPERTIES LABELS examples TIMEOUT 300
                         PASS_REGULAR_EXPRESSION "= 0\\.3727078," FAIL_REGULAR_EXPRESSION warning)
    continue()
  endif()
  pinnjet_includes(analyses "${source}" "pinnjet/analysis")
  if(analyses AND NOT TARGET pinnjet::analysis)
    continue()
  endif()
  pinnjet_program(${name} GROUP examples SOURCES "${source}" LINK ${libraries}
                  PRECOMPILED examples_header)

  pinnjet_includes(trains "${source}" "support/training.hpp")
  if(NOT trains)
    continue()
  endif()
  add_training_test(example_${name} ${name})
  if(TARGET pinnjet::mpi AND NOT TEST example_on_ranks)
    pinnjet_on_ranks(launcher 2)
    add_training_test(example_on_ranks ${name} ${launcher})
  endif()
  if(NOT TARGET pinnjet::cuda)
    continue()
  endif()
  # nvcc takes minutes for each, so scripts/test builds the one with every optimiser and one model.
  pinnjet_including(for_nvcc ${name}.cu "${source}")
  if(name STREQUAL "allen_cahn")
    pinnjet_program(${name}-cuda SOURCES "${for_nvcc}" LINK ${libraries})
  elseif(NOT PINNJET_QUICK_BUILD)
    pinnjet_program(${name}-cuda SOURCES "${for_nvcc}" LINK ${libraries} UNCHECKED)
  endif()
endforeach()

add_test(NAME example_resume
         COMMAND "${CMAKE_COMMAND}" -Dburgers=$<TARGET_FILE:burgers>
                 "-Dout=${CMAKE_CURRENT_BINARY_DIR}/results/example_resume" -P
                 "${PROJECT_SOURCE_DIR}/tests/examples/check_resume.cmake")
set_tests_properties(example_resume PROPERTIES LABELS examples TIMEOUT 300)

add_test(NAME example_fin WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
         COMMAND "${CMAKE_COMMAND}" -Dcommand=$<TARGET_FILE:fin>
                 "-Dout=${CMAKE_CURRENT_BINARY_DIR}/results/example_fin" -P
                 "${PROJECT_SOURCE_DIR}/tests/examples/check_fin.cmake")
set_tests_properties(example_fin PROPERTIES LABELS examples TIMEOUT 300 RUN_SERIAL ON)

# Finite elements of degree 8 give the board's peak as 63.966602, and the bracket's as 30.0865.
set(board_peak 63.9665 63.9667)
set(bracket_peak 30.0 30.2)
foreach(name board bracket)
  if(NOT PINNJET_QUICK_BUILD)
    add_number_test(example_${name} SCRIPT peak WITHIN ${${name}_peak} COMMAND $<TARGET_FILE:${name}>)
    set_tests_properties(example_${name} PROPERTIES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endforeach()

if(NOT PINNJET_QUICK_BUILD) # its first sweep, which is good to some percent
  add_number_test(example_cylinder SCRIPT cylinder COMMAND $<TARGET_FILE:cylinder> --passes 1 --tolerance 0.5 --seconds 1e6)
endif()

# Runs a diagnostic example at small sizes, and then resumes it.
function(add_diagnostic_test example path least most)
  add_number_test(example_${example} SCRIPT diagnostic PATH ${path} WITHIN ${least} ${most}
                  COMMAND $<TARGET_FILE:${example}> ${ARGN})
endfunction()

# Gauss–Newton starts at an error of 0.6. A build that is not optimised only takes three steps.
set(goal 0.4 --steps 60)
if(PINNJET_QUICK_BUILD)
  set(goal 1 --steps 3)
endif()
add_diagnostic_test(baselines "runs;1;rel_l2" 0 ${goal} --points 64 --equation burgers
                    --model piratenet --optimizer soap,gauss-newton)
if(TARGET pinnjet::analysis)
  # These three bounds hold findings of docs/equilibrated-diagnostics.md, with room for one seed.
  add_diagnostic_test(ntk "runs;0;smallest" 8e3 2.5e4 --points 25,30 --widths 8,16 --epochs 3)
  add_diagnostic_test(lipschitz "exponents;400" 0.3 0.5 --points 8 --widths 64,1024 --seeds 2)
  add_diagnostic_test(conditioning "runs;0;row;raised" 2 21
                      --draws 199 --depth 3 --width 8 --points 20 --epochs 3)
  # A recorded value, which only shows a change. tests/analysis checks the Hessian itself.
  add_diagnostic_test(landscape "runs;0;looks;0;hessian_1" 2.8e5 2.85e5
                      --width 6 --points 40 --probe 20 --epochs 2 --looks 1)
endif()

# The examples on shallow networks, each by one number of docs/shallow-networks.md or of theory.
function(add_shallow_test example path least most)
  if(TARGET ${example} AND NOT PINNJET_QUICK_BUILD)
    add_number_test(example_${example} SCRIPT number PATH ${path} WITHIN ${least} ${most}
                    COMMAND $<TARGET_FILE:${example}> ${ARGN})
  endif()
endfunction()

add_shallow_test(gram_spectrum "runs;0;slope" -4.2 -3.9 --part interval)
add_shallow_test(learning_dynamics "mode_errors_left;frozen biases;1" -1e-3 1e-3 --part modes)
add_shallow_test(rashomon "runs;0;kappa" 0.00443 0.00445 --draws 20)
add_shallow_test(resolvable_frequency "limits;tanh;median_errors;0" 0 0.02
                 --s 0.2 --k 1 --epochs 2000 --seeds 1 --hidden 16)
add_shallow_test(shallow_vs_fem "runs;0;max" 0.0137 0.0138 --epochs 3)

# These check their own accuracy, for which they need an optimised build.
file(GLOB sources CONFIGURE_DEPENDS problems/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  pinnjet_program(problem_${name} GROUP problems SOURCES "${source}" FILE problems/${name}
                  LINK ${libraries} PRECOMPILED examples_header)
  if(NOT PINNJET_QUICK_BUILD)
    add_test(NAME problem_${name} COMMAND problem_${name})
    set_tests_properties(problem_${name} PROPERTIES LABELS problems TIMEOUT 300 RUN_SERIAL ON)
  endif()
endforeach()

# All the examples as one translation unit, which is never built: scripts/lint reads it. Their
# #include lines come first, so that those within each example's namespace do nothing.
file(GLOB sources *.cpp problems/*.cpp)
set(includes "")
set(bodies "#pragma GCC diagnostic ignored \"-Wreturn-type\"\n") # main() may return nothing
foreach(source IN LISTS sources)
  file(STRINGS "${source}" lines REGEX "^#include")
  list(APPEND includes ${lines})
  cmake_path(GET source STEM name)
  string(APPEND bodies "namespace ${name}_example {\n#include \"${source}\"\n}\n")
endforeach()
list(REMOVE_DUPLICATES includes)
list(JOIN includes "\n" includes)
file(CONFIGURE OUTPUT generated/all.cpp CONTENT "@includes@\n@bodies@" @ONLY)
add_library(all_examples OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/generated/all.cpp")
target_include_directories(all_examples PRIVATE problems)

target_link_libraries(all_examples PRIVATE pinnjet_own pinnjet::compiled ${libraries})
