pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit ${sources})
target_link_libraries(unit PRIVATE ch_cli PkgConfig::CRITERION)
target_compile_definitions(unit PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
