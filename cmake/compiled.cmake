# pinnjet::compiled. The installed package runs this file too: the library is built in the project
# that links it, with that project's compiler and flags, and not at all if nothing does.

function(pinnjet_define_compiled sources)
  set(files core geometry training adaptive)
  set(libraries pinnjet::pinnjet)
  if(PINNJET_NATIVE)
    list(APPEND libraries pinnjet::native)
  endif()
  if(TARGET pinnjet::io)
    list(APPEND files io)
    list(APPEND libraries pinnjet::io)
  endif()
  list(TRANSFORM files REPLACE "^.+$" "${sources}/\\0.cpp")

  add_library(pinnjet_library STATIC EXCLUDE_FROM_ALL ${files})
  target_compile_definitions(pinnjet_library PRIVATE PINNJET_COMPILED PINNJET_BUILDING)
  target_link_libraries(pinnjet_library PRIVATE ${libraries})
  set_target_properties(pinnjet_library PROPERTIES OUTPUT_NAME pinnjet UNITY_BUILD OFF
                                                   CXX_SCAN_FOR_MODULES OFF)
  if(BUILD_SHARED_LIBS)
    set_target_properties(pinnjet_library PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()

  pinnjet_add_target(compiled)
  target_compile_definitions(${target} INTERFACE PINNJET_COMPILED)
  target_link_libraries(${target} INTERFACE pinnjet_library ${libraries})
  if(CMAKE_PROJECT_NAME STREQUAL "pinnjet") # its programs precompile larger headers of their own
    return()
  endif()
  set_target_properties(pinnjet_library PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  get_property(several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT several_configurations
     AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    pinnjet_precompile(${target} "${sources}/precompiled.cpp" ${libraries})
  endif()
endfunction()

# GCC takes pinnjet.hpp.gch in place of a file's first #include if it finds one on the search path
# that was made with the same flags, and otherwise reads the header. So, unlike CMake's precompiled
# headers, this one is made once for all targets and is forced on no file.
function(pinnjet_precompile target source)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/pinnjet_precompiled")
  add_library(pinnjet_header OBJECT EXCLUDE_FROM_ALL "${source}")
  target_compile_definitions(pinnjet_header PRIVATE PINNJET_COMPILED)
  target_compile_options(pinnjet_header PRIVATE -xc++-header)
  target_link_libraries(pinnjet_header PRIVATE ${ARGN})
  set_target_properties(pinnjet_header PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF
                        CXX_SCAN_FOR_MODULES OFF CXX_CLANG_TIDY "" INTERPROCEDURAL_OPTIMIZATION OFF)
  # A second #include of the header looks for it beside the precompiled one.
  file(CONFIGURE OUTPUT "${folder}/pinnjet/pinnjet.hpp"
       CONTENT "#pragma GCC system_header\n#include_next <pinnjet/pinnjet.hpp>\n")
  add_custom_target(pinnjet_precompiled
                    COMMAND "${CMAKE_COMMAND}" -E create_symlink $<TARGET_OBJECTS:pinnjet_header>
                            "${folder}/pinnjet/pinnjet.hpp.gch" VERBATIM)
  add_dependencies(pinnjet_precompiled pinnjet_header)
  add_dependencies(${target} pinnjet_precompiled)
  # An option, because the imported folder of headers is a system one, and -I comes before those.
  # A precompiled header loses the pragmas of core/intrinsics.hpp; the last option does their work.
  set(options "-I${folder}" -fpch-deps -Wno-init-self)
  target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${options}>")
endfunction()
