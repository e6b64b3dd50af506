package history

// Inspected is what a cluster's nodes held once the round was over.
type Inspected struct {
	Far bool `json:"far,omitempty"`
}
