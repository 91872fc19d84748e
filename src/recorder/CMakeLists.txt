# The recorder is loaded into other people's programs, so it takes no sanitizer or fuzzer flags.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${warnings}" LINK_OPTIONS "")

# Debian's libc++-dev replaces libunwind-dev with a package that lacks this library.
find_library(UNWIND_GENERIC unwind-generic)
if(NOT UNWIND_GENERIC)
  message(WARNING "libunwind-dev is missing, so there will be no recorder for `run --sites`")
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(coreheap-recorder SHARED ${sources})
set_target_properties(coreheap-recorder PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# entries.c depends on tail calls in every type of build, and exceptions pass through it.
target_compile_options(coreheap-recorder PRIVATE -O2 -fno-sanitize=all -fasynchronous-unwind-tables
                       -Wno-unused-parameter
                       $<$<BOOL:${COREHEAP_WERROR}>:-Werror>)
# libunwind defines _Unwind_* functions too. Unless libgcc_s comes before it, C++ code that is loaded
# later gets those, and they do not mix with the ones that pthread_exit uses.
target_link_libraries(coreheap-recorder PRIVATE -Wl,--no-as-needed gcc_s ${UNWIND_GENERIC})
target_link_options(coreheap-recorder PRIVATE -fno-sanitize=all LINKER:-z,now,-z,defs,-z,nodelete)
add_dependencies(coreheap coreheap-recorder)
