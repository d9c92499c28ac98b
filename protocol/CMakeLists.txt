cellar_library(protocol USES cellar_base)
