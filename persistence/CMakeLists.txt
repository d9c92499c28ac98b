cellar_library(persistence USES cellar_engine)
