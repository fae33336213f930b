package work

// RemovedAfterUpdate is for the tests in work_test, which cannot be in this package since testclone imports it.
var RemovedAfterUpdate = (*Task).removedAfterUpdate
