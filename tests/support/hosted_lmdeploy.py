"""LMDeploy serving CogVLM2, LLaVA, Gemma 3 and others, as `lmdeploy/vl/model` has it."""

from tests.support.hosted_openai import OpenAIServer


class LMDeployServer(OpenAIServer):
    """Of a message with parts, the model gets the pictures and then only the first text."""

    def route(self, method, path, headers, body):
        for message in body["messages"]:
            if not isinstance(parts := message["content"], str):
                texts = [part for part in parts if part["type"] == "text"]
                message["content"] = [*(part for part in parts if part["type"] != "text"), texts[0]]
        return super().route(method, path, headers, body)
