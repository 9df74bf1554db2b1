import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Stored, useStored } from "@/browser/stored";

export type Model = Schemas["ModelInfo"];

const MODELS_KEY = ["models"];

export const preferredModel = new Stored("localStorage", "brocket.model", "");

export const useModels = () =>
  useQuery({ queryKey: MODELS_KEY, queryFn: async () => (await unwrap(api.GET("/api/models"))).models });

export const usePresets = () =>
  useQuery({
    queryKey: ["presets"],
    queryFn: async () => (await unwrap(api.GET("/api/model-presets"))).presets,
    staleTime: Infinity,
  });

/** The preferred model may have been removed since, and then the server's default stands in. */
const choose = (models: Model[] | undefined, preferred: string) =>
  models?.find(({ name }) => name === preferred) ?? models?.[0];

export const useChosenModel = () => choose(useModels().data, useStored(preferredModel));

export const chosenModelName = () => choose(queryClient.getQueryData(MODELS_KEY), preferredModel.get())?.name;

export const testModel = (body: Schemas["TestModel"]) => unwrap(api.POST("/api/model-test", { body }));

export async function saveModel(name: string, body: Schemas["SaveModel"]) {
  await unwrap(api.PUT("/api/models/{name}", { params: { path: { name } }, body }));
  await queryClient.invalidateQueries({ queryKey: MODELS_KEY });
}

export async function deleteModel(name: string) {
  await unwrap(api.DELETE("/api/models/{name}", { params: { path: { name } } }));
  await queryClient.invalidateQueries({ queryKey: MODELS_KEY });
}
