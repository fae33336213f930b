package prs

import "time"

func init() { firstPause = time.Millisecond }
