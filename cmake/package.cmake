# `cpack`, in the build folder, makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_VENDOR "The coreheap project")
set(CPACK_PACKAGE_CONTACT "The coreheap project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap analyser for core dumps of C and C++ programs")
set(CPACK_PACKAGE_DESCRIPTION
    "coreheap finds every live allocation in the core dump of an unmodified program,
and says which variable holds it and as what type. It saves that as a small
snapshot, and compares snapshots to name a leak.")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see dlopen. The second is loaded only when DEBUGINFOD_URLS is set.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12t64 | libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1t64 | libdebuginfod1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, lldb")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
include(CPack)
