file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(parsers "${sources}")
set(parser_pattern "/(command_line|json)\\.cpp$")
list(FILTER parsers INCLUDE REGEX "${parser_pattern}")
list(FILTER sources EXCLUDE REGEX "${parser_pattern}")

# Two translation units. CLI11 and nlohmann_json take long to optimise, and here it gains nothing.
pinnjet_including(parsers parsers.cpp ${parsers})
pinnjet_including(others others.cpp ${sources})
set_source_files_properties("${parsers}" PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties("${others}" PROPERTIES COMPILE_OPTIONS -O1)

add_library(examples_support STATIC "${parsers}" "${others}")
target_include_directories(examples_support PUBLIC "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(examples_support PRIVATE pinnjet_own pinnjet::compiled CLI11::CLI11
                                               nlohmann_json::nlohmann_json)
