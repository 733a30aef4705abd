# What `cmake --install` and CPack deliver: one library, its public headers and the command.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_target_property(library glueball::glueball ALIASED_TARGET)
get_target_property(library_type ${library} TYPE)
install(TARGETS ${library} EXPORT glueball-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(GLUEBALL_BUILD_CLI)
  install(TARGETS glueball_program)
endif()

glueball_public_headers(headers ${PROJECT_SOURCE_DIR}/src)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/glueball)
set(config ${PROJECT_BINARY_DIR}/package/glueball-config)
configure_file(cmake/glueball-config.cmake.in ${config}.cmake @ONLY)
# A program that was written for one release compiles against every later one.
write_basic_package_version_file(${config}-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${package_folder})
install(EXPORT glueball-targets NAMESPACE glueball:: DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Glueball maintainers")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Deep learning in which hybridize() changes no bit")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C++ library, its headers and the glueball command.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
  if(library_type STREQUAL "STATIC_LIBRARY")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libhwy-dev, libfmt-dev, zlib1g-dev, libzip-dev, libjpeg-dev, libspng-dev")
  endif()
  include(CPack)
endif()
