cellar_library(base USES fmt::fmt Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS CELLAR_VERSION="${PROJECT_VERSION}")
