library(testthat)
library(cogfit)

test_check("cogfit")
