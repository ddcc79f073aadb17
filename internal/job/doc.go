// Package job is the model that all of qstream shares.
package job
