# A script that builds and runs consumer/ in one `way`, as a user outside the checkout would.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${scratch}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(configure source build)
  # A build that had to download Eigen lends its copy. Otherwise the system's must be found.
  set(eigen_source "-DEigen3_DIR=${Eigen3_DIR}")
  if(downloaded_eigen)
    set(eigen_source -DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON
                     "-DFETCHCONTENT_SOURCE_DIR_EIGEN3=${downloaded_eigen}")
  endif()
  run("${CMAKE_COMMAND}" -S "${source}" -B ${build} -G "${generator}" --no-warn-unused-cli
      "-DCMAKE_CXX_COMPILER=${compiler}" ${eigen_source} ${ARGN})
endfunction()

set(consumer "${CMAKE_CURRENT_LIST_DIR}/consumer")
file(REMOVE_RECURSE "${scratch}")
file(MAKE_DIRECTORY "${scratch}")
unset(ENV{CXXFLAGS})

if(way STREQUAL "include_path")
  list(TRANSFORM eigen PREPEND -I)
  run("${compiler}" -std=c++20 "-I${checkout}/include" ${eigen} "${consumer}/main.cpp" -o consumer)
  run("${scratch}/consumer")
  return()
endif()

# A copy of the working tree, which need not be committed, or a clone at all.
file(COPY "${checkout}/CMakeLists.txt" "${checkout}/LICENSE" "${checkout}/cmake"
          "${checkout}/include" "${checkout}/src" DESTINATION "${scratch}/source")

if(way STREQUAL "find_package")
  foreach(folder bench examples tests)
    file(COPY "${checkout}/${folder}/CMakeLists.txt" DESTINATION "${scratch}/source/${folder}")
  endforeach()
  configure(source library -DPINNJET_EXAMPLES=OFF -DPINNJET_TESTS=OFF -DPINNJET_BENCHMARKS=OFF
            -DPINNJET_CUDA=OFF -DPINNJET_MPI=OFF -DPINNJET_FETCH=OFF)
  run("${CMAKE_COMMAND}" --install library --prefix "${scratch}/installed")
  # The package must stand alone, and survive a move.
  file(REMOVE_RECURSE "${scratch}/source" "${scratch}/library")
  file(RENAME "${scratch}/installed" "${scratch}/moved here")
  configure("${consumer}" build "-DCMAKE_PREFIX_PATH=${scratch}/moved here")
else()
  foreach(variable GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE) # set when a git hook runs the tests
    unset(ENV{${variable}})
  endforeach()
  set(git git -C source -c user.name=test -c user.email=test@example.invalid
          -c commit.gpgsign=false)
  run(${git} init --quiet)
  run(${git} add --all)
  run(${git} commit --quiet --no-verify --message "The working tree")
  run(${git} branch tested)
  configure("${consumer}" build "-Durl=file://${scratch}/source"
            -DMPI_SKIP_COMPILER_WRAPPER=ON -DMPI_SKIP_GUESSING=ON) # as on a machine without MPI
endif()

run("${CMAKE_COMMAND}" --build build --target consumer)
run("${scratch}/build/consumer")
file(GLOB_RECURSE libraries "${scratch}/build/libpinnjet.a")
if(libraries)
  message(FATAL_ERROR "pinnjet::compiled was built, though nothing that was asked for links it")
endif()
if(way STREQUAL "find_package")
  run("${CMAKE_COMMAND}" --build build --target linked)
  run("${scratch}/build/linked")
endif()

# Only pinnjet::native may change a consumer's flags, and pinnjet adds no programs or installs.
file(READ "${scratch}/build/compile_commands.json" commands)
string(JSON count LENGTH "${commands}")
if(NOT count EQUAL 2)
  message(FATAL_ERROR "The consumer has two sources, but ${count} are compiled")
endif()
foreach(index 0 1)
  string(JSON command GET "${commands}" ${index} command)
  string(REGEX MATCHALL " -(W|O|m|ffast)[^ ]*" flags "${command}")
  set(expected "^$")
  if(command MATCHES "tuned\\.dir")
    set(expected "^ -m(arch|cpu)=native$")
  endif()
  if(NOT "${flags}" MATCHES "${expected}")
    message(FATAL_ERROR "The consumer got the wrong flags: ${command}")
  endif()
endforeach()
run("${CMAKE_COMMAND}" --install build --prefix "${scratch}/unwanted")
if(EXISTS "${scratch}/unwanted")
  message(FATAL_ERROR "pinnjet added to the consumer's install")
endif()
