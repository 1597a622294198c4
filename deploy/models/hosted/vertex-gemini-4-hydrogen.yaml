# Uses Google's Application Default Credentials, and their project unless GOOGLE_CLOUD_PROJECT names another.
model: vertex/gemini-4-hydrogen
