cellar_library(persistence FOLDERS files wal snapshot recovery history USES cellar_engine)
