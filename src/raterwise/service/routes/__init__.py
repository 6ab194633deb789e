"""The API's routes. They decide nothing: `Caller` says who may do what."""
